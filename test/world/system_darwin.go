package world

import "testing"

const isMac = true

// Seatbelt makes a world for the seatbelt tier.
func Seatbelt(t *testing.T) *World {
	t.Helper()
	return Own(t)
}
