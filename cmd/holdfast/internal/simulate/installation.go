package simulate

import (
	"context"
	"io"
	"net/http"
	"time"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/auth/apps"
	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/send"
	"holdfast/limits"
)

// Region is the country of every simulated phone.
const Region = "IN"

// Setup is how one scratch installation differs from the defaults.
type Setup struct {
	Mode       auth.Mode
	Policy     limits.Policy
	DailyTexts int
	Apps       []apps.App
	Clock      func() time.Time
	Gateway    send.Sender // for texts and mail alike
	Log        io.Writer   // for errors
}

// Installation is an open scratch server. None of its workers runs, since they follow the real clock.
type Installation struct {
	Site   http.Handler
	Routes []Route
	Admin  *admin.Service
	DB     *db.DB // only for reading the event log
	Outbox *outbox.Outbox
	Upkeep func(ctx context.Context, round int) error
	Close  func() error
}

// Route is a row of the site's route table.
type Route struct {
	Methods  []string
	Path     string
	Costly   bool // it is declared to cause a hash, a message or a stored row
	TakesKey bool
}
