package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const (
	maxFirstBuild = 1.3
	webService    = `package main
import ("database/sql"; "encoding/json"; "html/template"; "log/slog"; "net/http")
func main() {
	slog.Info("up", "with", sql.Drivers(), "a", json.Valid(nil), "b", template.New(""))
	http.ListenAndServe("", nil)
}`
)

// caches times a go build whose packages are all in the host's cache, as the first command of a new session and with
// start-up included. Go updates the mtime of each cache entry that it uses if that is over an hour old. An overlay
// would have to copy such an entry, so both ages are measured.
func caches(cordon, home string) (err error) {
	const rounds = 21
	project, sessions := home+"/project", 0
	if err := writeFile(project+"/main.go", webService); err != nil {
		return err
	}
	fmt.Printf("the first go build of a session\n%-30s %11s %11s %8s\n", "", "bare", "cordon", "to bare")
	for _, age := range []string{"1 minute", "1 day"} {
		building := func(name string, prefix func() []string) *contender {
			return &contender{name: name, once: func() (time.Duration, error) {
				ageCache := "mkdir -p ../.cache; find ../.cache -type f -exec touch -d '" + age + " ago' {} +"
				if err := shell(project, "rm -f main; "+ageCache+"; sync"); err != nil {
					return 0, err
				}
				argv := append(prefix(), "go", "build", "-buildvcs=false", "main.go")
				cmd := exec.Command(argv[0], argv[1:]...)
				cmd.Dir, cmd.Env, cmd.Stderr = project, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, os.Stderr
				return timed(cmd)
			}}
		}
		bare := building("bare", func() []string { return nil })
		confined := building("cordon", func() []string {
			sessions++
			return []string{cordon, "--session", strconv.Itoa(sessions)}
		})
		// One untimed build fills the host's cache.
		if err := race([]*contender{bare}, 1, 0); err != nil {
			return err
		}
		if err := race([]*contender{bare, confined}, 1, rounds); err != nil {
			return err
		}
		name, ratio := "cache last used "+age+" ago", confined.against(bare)
		fmt.Printf("%-30s %8.1f ms %8.1f ms %8.2f\n", name, bare.percentile(50), confined.percentile(50), ratio)
		err = errors.Join(err, atMost(name, ratio, maxFirstBuild))
	}
	return errors.Join(err, shell(home, "HOME=$PWD ./cordon session rm --all > /dev/null"))
}
