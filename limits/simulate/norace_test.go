//go:build !race

package simulate

var defaultsSize = fullSize
