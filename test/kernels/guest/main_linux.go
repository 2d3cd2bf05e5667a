// Command guest is the init of a virtual machine that test/kernels boots. It sets the machine up as the plan says, runs
// the suites and powers off.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"cordon/test/kernels/plan"
)

func main() {
	if os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "guest: this program changes the whole machine, so it runs only as pid 1")
		os.Exit(1)
	}
	if err := run(); err != nil {
		fmt.Printf("%s%v\n", plan.Failed, err)
	} else {
		fmt.Println(plan.Passed)
	}
	// This is tcdrain. The result must reach the serial console before the power goes off.
	_ = unix.IoctlSetInt(1, unix.TCSBRK, 1)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF)
}

func run() error {
	var p plan.Plan
	content, err := os.ReadFile(plan.File)
	if err != nil {
		return err
	}
	if err := errors.Join(json.Unmarshal(content, &p), announce()); err != nil {
		return err
	}
	if err := setUp(p.Setup); err != nil {
		return err
	}
	var failures error
	for _, suite := range p.Suites {
		argv := []string{suite.Program, "-test.v", "-test.run=" + suite.Run, "-test.timeout=" + p.Timeout.String()}
		failures = errors.Join(failures, runAndReap(argv, environment(p.Setup)))
	}
	return failures
}

// announce prints the kernel's release and its Landlock ABI.
func announce() error {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return err
	}
	landlock := "no Landlock"
	if abi, err := ll.LandlockGetABIVersion(); err == nil {
		landlock = fmt.Sprint("Landlock ABI ", abi)
	}
	fmt.Printf("%s%s, %s\n", plan.Booted, unix.ByteSliceToString(name.Release[:]), landlock)
	return nil
}

func environment(setup plan.Setup) []string {
	// With CI=true a test that lacks a tool fails instead of skipping.
	env := []string{"CI=true", "HOME=/root", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "CORDON_TEST_BIN=" + plan.Bin}
	if setup.DelegatedCgroup {
		env = append(env, "CORDON_TEST_CGROUP=1")
	}
	if setup.NoUserNamespaces || setup.DockerFilter {
		env = append(env, "CORDON_TEST_USERNS=off")
	}
	return env
}

// runAndReap runs a suite. As this process is pid 1, it must also reap the orphans that the tests leave.
func runAndReap(argv, env []string) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	child, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Env: env, Files: []uintptr{null.Fd(), 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", argv[0], err)
	}
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, unix.EINTR):
			return err
		case pid != child:
		case status.Signaled():
			return fmt.Errorf("%s died of %s", argv[0], unix.SignalName(status.Signal()))
		case status.ExitStatus() != 0:
			return fmt.Errorf("%s exited with %d", argv[0], status.ExitStatus())
		default:
			return nil
		}
	}
}
