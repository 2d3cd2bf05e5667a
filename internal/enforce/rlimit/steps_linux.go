package rlimit

import (
	"fmt"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// Steps lowers the process's rlimits to bounds. Where the caller's own limit is lower, that stays.
func Steps(bounds []Bound) ([]spawn.Step, error) {
	var steps []spawn.Step
	for _, bound := range bounds {
		var current unix.Rlimit
		if err := unix.Getrlimit(bound.Resource, &current); err != nil {
			return nil, fmt.Errorf("cannot read the limit on %s: %w", bound.Name, err)
		}
		soft := spawn.Int(int(min(current.Cur, uint64(bound.Most))))
		hard := spawn.Int(int(min(current.Max, uint64(bound.Most))))
		set := spawn.Call("prlimit64", unix.SYS_PRLIMIT64,
			spawn.Int(0), spawn.Int(bound.Resource), spawn.Words(soft, hard))
		steps = append(steps, spawn.For("limit "+bound.Name, set)...)
	}
	return steps, nil
}
