package run

import (
	"cmp"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
)

// A stepTaker is pid 1.
type stepTaker interface {
	Prepare([]spawn.Step) error
	Try([]spawn.Step) error
	Tried() (*spawn.StepError, error)
}

// A shortfall lists the caches that did not get a layer in the session.
type shortfall struct {
	inMemory, bare []string
	cause          error
}

// mountCaches lays a layer over each cache, in the first way that works. One
// overlay of the whole home is the cheapest, but a mount in the home rules it out.
// A layer in memory serves where the session's disk cannot hold one, or layerFor is nil.
// meanwhile is called while the kernel works.
func mountCaches(
	init stepTaker, overlays *mountns.Overlays, spec *policy.View, layerFor func(lower string) (string, error), meanwhile func(),
) (shortfall, error) {
	left := shortfall{bare: spec.Caches()}
	inMemory := func(string) (string, error) { return "", nil }
	for _, layerFor := range []func(string) (string, error){layerFor, inMemory} {
		for _, lower := range slices.Concat([]string{spec.Home}, left.bare) {
			caches := slices.DeleteFunc(slices.Clone(left.bare), func(cache string) bool { return !hostfs.Within(cache, lower) })
			if layerFor == nil || len(caches) == 0 || lower == "/" {
				continue
			}
			layer, err := layerFor(lower)
			if err != nil {
				left.cause = err
				continue
			}
			try, then := overlays.Steps(lower, layer, caches)
			if err := cmp.Or(init.Try(try), init.Prepare(then)); err != nil {
				return left, err
			}
			meanwhile()
			failure, err := init.Tried()
			switch {
			case err != nil:
				return left, err
			case failure != nil:
				left.cause = failure
				continue
			case layer == "":
				left.inMemory = append(left.inMemory, caches...)
			}
			left.bare = slices.DeleteFunc(left.bare, func(cache string) bool { return slices.Contains(caches, cache) })
		}
	}
	return left, nil
}
