package cli

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"
)

const certificateEvery = 10 * time.Second

// certificate serves tls_cert and tls_key, and picks up a renewed pair.
type certificate struct {
	program *Program

	mu      sync.Mutex
	pair    *tls.Certificate
	read    time.Time
	problem string // the last one logged
}

func (c *certificate) load() error {
	c.read = c.program.Clock()
	pair, err := tls.LoadX509KeyPair(c.program.settings.TLSCert, c.program.settings.TLSKey)
	if err != nil {
		return fmt.Errorf("tls_cert and tls_key: %w", err)
	}
	c.pair = &pair
	c.problem = ""
	return nil
}

// get keeps the last good pair while the files are unusable, as they are halfway through a renewal.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.program.Clock().Sub(c.read).Abs() >= certificateEvery {
		if err := c.load(); err != nil && err.Error() != c.problem {
			c.problem = err.Error()
			c.program.log.Warn("still serving the earlier certificate", "error", err)
		}
	}
	return c.pair, nil
}
