// Package boot readies Go's runtime for a short life. It imports nothing, and so runs before other packages' init.
package boot

func init() { growStack(0) }

// growStack has the main stack enlarged once, while there is little on it to copy. Doubling it step by step costs 0.3 ms.
//
//go:noinline
func growStack(i int) byte {
	var room [24 << 10]byte
	return room[i]
}
