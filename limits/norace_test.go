//go:build !race

package limits

// floodRoom is the real size, which makes the flood a million names.
const floodRoom = memoryCounts
