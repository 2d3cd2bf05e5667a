package world

import "flag"

// SeedRapid makes property tests the same on every run, unless their flags say otherwise.
// It is for the TestMain of a suite that imports rapid.
func SeedRapid() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
