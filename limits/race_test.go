//go:build race

package limits

// floodRoom is scaled down, with the flood, for the race detector.
const floodRoom = memoryCounts / 50
