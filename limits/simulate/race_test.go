//go:build race

package simulate

// The race detector slows SQLite about twentyfold.
var defaultsSize = brief
