package admin

import (
	"context"

	"holdfast/limits"
)

// Reach says how far messages get to a user.
type Reach struct {
	Contacts []string // those that a message can go to
	Warnings []string
}

// ReachOf looks at the contacts of a user as an administrator describes them. It reads no account.
func (s *Service) ReachOf(_ context.Context, by Actor, u NewUser) (reach Reach, err error) {
	if err := by.need(Users); err != nil {
		return reach, err
	}
	contacts, err := s.parseCredentials(NewUser{Email: u.Email, Phone: u.Phone}, "")
	for _, c := range contacts {
		if s.accounts.Reachable(c) {
			reach.Contacts = append(reach.Contacts, c.Destination())
		}
	}
	if phone, err := s.accounts.Limits.ParseVouchedPhone(u.Phone); err == nil {
		reach.Warnings = s.phoneWarnings(phone)
	}
	return reach, err
}

// phoneWarnings says why codes may never come to a number. Equal causes give equal text.
func (s *Service) phoneWarnings(phone limits.Phone) (warnings []string) {
	const noCodes = "no code can be texted to the number, since "
	switch {
	case !s.accounts.Abilities().SMS:
	case phone.Known && !phone.Mobile:
		warnings = append(warnings, noCodes+"it is not a mobile's")
	case !s.accounts.Limits.AllowsCountryOf(phone):
		warnings = append(warnings, noCodes+"its country is not in sms.countries")
	}
	if !phone.Known {
		warnings = append(warnings, "the number is in no range that Holdfast knows; it was kept, so check its digits")
	}
	return warnings
}
