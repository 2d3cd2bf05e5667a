package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// An interruption is a script that changes files while signals arrive, and prints how many changes failed.
type interruption struct {
	name        string
	interpreter []string
	script      string
	// mayLose is set for a script whose calls cordon cannot keep from failing before Linux 7.4.
	mayLose bool
}

var interruptions = []interruption{
	{name: "Ruby beside its children, of 6,000", interpreter: []string{"ruby", "-e"}, script: `
lost = 0
600.times do
  children = Array.new(4) { Process.spawn("/bin/true") }
  10.times do
    File.write("file", "x")
    File.delete("file")
  rescue Errno::EINTR
    lost += 1
  end
  children.each { |child| Process.wait(child) }
end
puts lost`},
	{name: "BusyBox's sh, of 6,000", interpreter: []string{"busybox", "sh", "-c"}, script: `
lost=0
for round in $(seq 600); do
  /bin/true & /bin/true & /bin/true & /bin/true &
  for write in 1 2 3 4 5 6 7 8 9 10; do echo x > file || lost=$((lost + 1)); done
  wait
done 2> /dev/null
echo $lost`},
	{name: "Perl with a SIGCHLD handler, of 6,000", interpreter: []string{"perl", "-e"}, mayLose: true, script: `
$SIG{CHLD} = sub {};
my $lost = 0;
for (1 .. 600) {
  for (1 .. 4) { exec "/bin/true" unless fork }
  for (1 .. 10) { open(my $file, ">", "file") && unlink("file") or $lost++ }
  1 while wait > 0;
}
print $lost`},
	{name: "Perl under a 10 ms timer, of 50,000", interpreter: []string{"perl", "-e"}, mayLose: true, script: `
use Time::HiRes "ualarm";
$SIG{ALRM} = sub {};
ualarm(10_000, 10_000);
my $lost = 0;
for (1 .. 50_000) { $lost++ if !rmdir("missing") && $!{EINTR} }
ualarm(0);
print $lost`},
}

// interrupts counts the system calls that fail with EINTR under cordon. Without cordon, none does.
func interrupts(cordon, home string) error {
	const runs = 5
	project := home + "/project"
	if err := writeFile(project+"/file", ""); err != nil {
		return err
	}
	fmt.Println("calls lost to EINTR, in each run")
	var missed error
	for _, each := range interruptions {
		losses := make([]int, runs)
		for run := range losses {
			var err error
			if losses[run], err = each.count(cordon, home, project); err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
		}
		fmt.Printf("%-40s %v\n", each.name, losses)
		if !each.mayLose && slices.Max(losses) > 0 {
			missed = errors.Join(missed, fmt.Errorf("%s: calls were lost", each.name))
		}
	}
	fmt.Println()
	return missed
}

func (i interruption) count(cordon, home, project string) (int, error) {
	cmd := exec.Command(cordon, slices.Concat([]string{"--"}, i.interpreter, []string{i.script})...)
	cmd.Dir = project
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(out)))
}
