package tests

import (
	"strings"
	"testing"
)

func TestTheUnitKeepsTryingAndMayOpenLowPorts(t *testing.T) {
	t.Parallel()
	// systemd ignores a key in the wrong section.
	unit, service, _ := strings.Cut(string(contentsOf(t, "../../../deploy/holdfast.service")), "[Service]")
	for line, section := range map[string]string{
		"StartLimitIntervalSec=0":                    unit,
		"Restart=on-failure":                         service,
		"CapabilityBoundingSet=CAP_NET_BIND_SERVICE": service,
		"AmbientCapabilities=CAP_NET_BIND_SERVICE":   service,
	} {
		if !strings.Contains(section, "\n"+line+"\n") {
			t.Errorf("%s is missing from its section", line)
		}
	}
}
