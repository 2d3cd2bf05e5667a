package proc

import "testing"

func TestCountThreads(t *testing.T) {
	for name, c := range map[string]struct {
		loadavg string
		sysinfo uint16
		want    int64
	}{
		"few":                      {"1.20 1.59 0.81 3/152 31247\n", 152, 152},
		"more than 16 bits hold":   {"1.20 1.59 0.81 3/70000 31247\n", 70000 - 65536, 70000},
		"a container's own figure": {"0.00 0.00 0.00 0/7 12\n", 900, 900},
		"no file":                  {"", 152, 152},
	} {
		if got := countThreads(c.loadavg, c.sysinfo); got != c.want {
			t.Errorf("%s: counted %d, want %d", name, got, c.want)
		}
	}
}
