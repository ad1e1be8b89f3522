package apps

import "sync/atomic"

// Current holds the list that is in force. A reload replaces it whole, so a request that
// takes the list once sees either the old apps or the new.
type Current struct{ list atomic.Pointer[List] }

// NewCurrent puts a list in force.
func NewCurrent(l *List) *Current {
	c := &Current{}
	c.Replace(l)
	return c
}

// List returns the list that is in force.
func (c *Current) List() *List { return c.list.Load() }

// Replace puts another list in force.
func (c *Current) Replace(l *List) { c.list.Store(l) }
