package world

import "flag"

// SeedRapid gives the property tests a fixed seed, which their flags can override. A suite that imports rapid calls it
// from its TestMain.
func SeedRapid() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
