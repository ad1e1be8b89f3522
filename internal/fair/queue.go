package fair

import "slices"

// Queue serves its senders in turn, and each sender's items in order. However many items
// one sender has waiting, a newcomer waits for only one of them.
//
// The zero value is empty. It is not safe for concurrent use.
type Queue[Item comparable] struct {
	lines  map[string][]Item
	turns  []string // the senders who have items, the next to be served first
	length int
}

// Len is how many items are waiting.
func (q *Queue[Item]) Len() int { return q.length }

// Crowded reports whether a queue with so much room should turn a sender's next item away.
// Once the room is taken it still admits one item from each new sender, up to as many
// senders, so no one sender can shut the others out.
func (q *Queue[Item]) Crowded(sender string, room int) bool {
	if q.length < room {
		return false
	}
	return len(q.lines[sender]) > 0 || len(q.turns) >= room
}

// Push adds an item at the end of its sender's line.
func (q *Queue[Item]) Push(sender string, item Item) {
	if q.lines == nil {
		q.lines = map[string][]Item{}
	}
	if len(q.lines[sender]) == 0 {
		q.turns = append(q.turns, sender)
	}
	q.lines[sender] = append(q.lines[sender], item)
	q.length++
}

// Next returns the item that Pop would. The queue must not be empty.
func (q *Queue[Item]) Next() Item { return q.lines[q.turns[0]][0] }

// Pop takes the next item, and sends its sender to the back. The queue must not be empty.
func (q *Queue[Item]) Pop() Item {
	sender := q.turns[0]
	line := q.lines[sender]
	item := line[0]
	clear(line[:1]) // or the line's array would keep it alive
	q.turns = q.turns[1:]
	q.length--
	if len(line) == 1 {
		delete(q.lines, sender)
		return item
	}
	q.lines[sender] = line[1:]
	q.turns = append(q.turns, sender)
	return item
}

// PopOf is Pop among the senders that ready accepts. The others keep their turns.
func (q *Queue[Item]) PopOf(ready func(sender string) bool) (item Item, found bool) {
	i := slices.IndexFunc(q.turns, ready)
	if i < 0 {
		return item, false
	}
	sender := q.turns[i]
	copy(q.turns[1:], q.turns[:i])
	q.turns[0] = sender
	return q.Pop(), true
}

// Remove takes out an item that has given up waiting. It does nothing if the item is not there.
func (q *Queue[Item]) Remove(sender string, item Item) {
	line := q.lines[sender]
	i := slices.Index(line, item)
	if i < 0 {
		return
	}
	q.length--
	if len(line) > 1 {
		q.lines[sender] = slices.Delete(line, i, i+1)
		return
	}
	delete(q.lines, sender)
	q.turns = slices.DeleteFunc(q.turns, func(other string) bool { return other == sender })
}
