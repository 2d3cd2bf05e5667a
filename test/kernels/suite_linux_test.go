package main

import (
	"slices"
	"testing"
)

func TestEveryScenarioNamesRealTests(t *testing.T) {
	t.Chdir("../..")
	for _, s := range scenarios {
		if _, wanted, err := s.plan(options{}); err != nil || len(wanted) == 0 {
			t.Errorf("%s: %d tests, %v", s.name, len(wanted), err)
		}
	}
}

func TestPicking(t *testing.T) {
	s := suite{dir: ".", pick: []string{"console_*.go", "TestPicking"}, omit: []string{"TestTailKeepsAnEarlyFailure"}}
	if got, err := s.tests(); err != nil || !slices.Equal(got, []string{"TestVerdict", "TestPicking"}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, entry := range []string{"TestRenamed", "renamed_test.go"} {
		if _, err := (suite{dir: ".", pick: []string{entry}}).tests(); err == nil {
			t.Errorf("%s was accepted", entry)
		}
	}
}
