package events

import "encoding/json"

// ApprovalState is how an approval stood after an event. It leaves out the text, which is for
// the person and the app that asked.
type ApprovalState struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Factor string `json:"factor,omitempty"`
}

// stored is empty for an event that is about no approval.
func (a ApprovalState) stored() string {
	if a.ID == "" {
		return ""
	}
	text, _ := json.Marshal(a) // strings always encode
	return string(text)
}

func (a *ApprovalState) read(stored string) error {
	if stored == "" {
		return nil
	}
	return json.Unmarshal([]byte(stored), a)
}
