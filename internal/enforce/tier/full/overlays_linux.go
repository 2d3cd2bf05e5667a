package full

import (
	"errors"
	"slices"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/mountns"
)

// cacheOutcome lists the caches that did not get an upper layer in the session.
type cacheOutcome struct {
	// inMemory have got one that ends with the run, and withoutOverlay have got none.
	inMemory, withoutOverlay []string
	// cause is the last failure.
	cause error
}

// mountCaches lays an overlay over each cache, and adapts the view where none can be mounted.
// It first tries upper layers in the session, and then in memory, which works where the session's disk holds none.
func (s *sandbox) mountCaches() (*mountns.Overlays, error) {
	view := s.Plan().View
	overlays := mountns.NewOverlays(view.Caches())
	s.caches.withoutOverlay = view.Caches()
	if s.layerFor != nil {
		if err := s.tryOverlays(overlays, s.layerFor); err != nil {
			return nil, err
		}
	}
	inMemory := func(string) (string, error) { return "", nil }
	if err := s.tryOverlays(overlays, inMemory); err != nil {
		return nil, err
	}

	doWithoutOverlay(view, s.caches.withoutOverlay)
	if len(s.caches.withoutOverlay) > 0 {
		s.note("the host's downloads are read-only and its other caches out of sight (%s): %v",
			shortList(s.caches.withoutOverlay, view.Home), s.caches.cause)
	} else if len(s.caches.inMemory) > 0 && s.layerFor != nil {
		s.note("what this run added to a cache is not kept (%s): %v",
			shortList(s.caches.inMemory, view.Home), s.caches.cause)
	}
	return overlays, nil
}

// tryOverlays mounts what it can for the caches that still have none. One overlay of the whole home is the cheapest,
// but the kernel refuses that if anything is mounted in the home. Each cache then gets an overlay of its own.
func (s *sandbox) tryOverlays(overlays *mountns.Overlays, layerFor func(lower string) (string, error)) error {
	for _, lower := range slices.Concat([]string{s.Plan().View.Home}, s.caches.withoutOverlay) {
		var inside, outside []string
		for _, cache := range s.caches.withoutOverlay {
			if hostfs.Within(cache, lower) {
				inside = append(inside, cache)
			} else {
				outside = append(outside, cache)
			}
		}
		if len(inside) == 0 || lower == "/" {
			continue
		}
		layer, err := layerFor(lower)
		if err != nil {
			s.caches.cause = err
			continue
		}
		try, cleanUp := overlays.Mount(lower, layer, inside)
		failure, err := s.Try(try)
		if err != nil {
			return err
		}
		if err := s.Add(cleanUp); err != nil {
			return err
		}
		if failure != nil {
			s.caches.cause = failure
			continue
		}
		s.caches.withoutOverlay = outside
		if layer == "" {
			s.caches.inMemory = append(s.caches.inMemory, inside...)
		}
	}
	return nil
}

// doWithoutOverlay changes the rules for caches that have no overlay. A cache of downloads is of use even if it is
// read-only. Any other must take writes, so the command gets an empty private directory there.
func doWithoutOverlay(view *policy.View, caches []string) {
	for i := range view.Rules {
		switch rule := &view.Rules[i]; {
		case !slices.Contains(caches, rule.Path):
		case rule.Downloads:
			rule.Access = policy.ReadOnly
		default:
			rule.Access = policy.Private
		}
	}
}

func shortList(paths []string, home string) string {
	short := make([]string, len(paths))
	for i, path := range paths {
		short[i] = hostfs.Shorten(path, home)
	}
	return strings.Join(short, ", ")
}

// mountReview lays an overlay over the workspace. There is no second way, so a failure ends the run.
func (s *sandbox) mountReview() error {
	if s.layerFor == nil {
		return hint.Wrap(errors.New("cannot keep changes for review, as the session cannot be opened or joined"),
			"end its other commands, or choose another with --session")
	}
	layer, err := s.options.ReviewLayer()
	if err != nil {
		return err
	}
	forgetRemoved(s.Plan().View, layer+"/upper")
	failure, err := s.Try(mountns.Review(s.Plan().View.Workspace, layer))
	if failure != nil {
		return hint.Wrap(failure, "review takes overlays: nothing may be mounted in the workspace, "+
			"and XDG_STATE_HOME must be on a local disk that is no overlay")
	}
	return err
}
