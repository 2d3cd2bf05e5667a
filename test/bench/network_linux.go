package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// With isolatedFlag this program runs the benchmark, inside a network namespace that has only loopback. With
	// clientFlag it is the client that is timed.
	isolatedFlag, clientFlag = "-isolated", "-client"

	serverAddress = "203.0.113.10"
	bulkBytes     = 2 << 30
	dials         = 500

	maxBulkRatio = 2
	maxAddedMS   = 1
)

// network measures the gateway's throughput, and the time that it adds to a connection.
func network(cordon, home string) error {
	self := home + "/small/bench"
	own, err := os.Executable()
	if err != nil {
		return err
	}
	if err := writeFile(home+"/small/.git/config", ""); err != nil {
		return err
	}
	if err := writeFile(home+"/hosts", serverAddress+" bench.example\n"); err != nil {
		return err
	}
	// The client must be in the project, or cordon would hide it.
	const setUp = `PATH=$PATH:/usr/sbin:/sbin
		cp "$0" "$1"
		ip link set lo up
		ip address add ` + serverAddress + ` dev lo
		mount --bind ../hosts /etc/hosts
		exec "$@"`
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", setUp,
		own, self, isolatedFlag, cordon)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = home+"/small", environmentIn(home), os.Stdout, os.Stderr
	return cmd.Run()
}

// isolated is the half of network that runs inside the namespace.
func isolated(cordon string) error {
	for _, address := range []string{":443", ":5432"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		go serve(listener)
	}
	fmt.Printf("%-46s %12s %12s\n", "the gateway, with the server on the same machine", "2 GiB", "a connection")
	var missed []error
	for _, way := range []struct {
		name, target string
		flags        []string
	}{
		{"by name", "bench.example:443", []string{"--net", "bench.example"}},
		{"by address", serverAddress + ":443", []string{"--net", serverAddress}},
		{"to a host's port", "127.0.0.1:5432", []string{"--host-port", "5432"}},
	} {
		// Index 0 is the download, and 1 the short connections.
		var bare, confined [2]*contender
		for i, work := range []string{"bulk", "dials"} {
			argv := []string{os.Args[0], clientFlag, work, way.target}
			bare[i], confined[i] = reporting(argv), reporting(slices.Concat([]string{cordon}, way.flags, argv))
			if err := race([]*contender{bare[i], confined[i]}, 1, 9); err != nil {
				return err
			}
		}
		ratio, added := confined[0].against(bare[0]), confined[1].percentile(50)-bare[1].percentile(50)
		fmt.Printf("%-24s (direct: %4.1f GB/s)     %.2f of direct    +%.2f ms\n", way.name,
			bulkBytes/bare[0].percentile(50)/1e6, 1/ratio, added)
		missed = append(missed, atMost("a download's time "+way.name, ratio, maxBulkRatio),
			atMost("the ms added to a connection "+way.name, added, maxAddedMS))
	}
	fmt.Println()
	return errors.Join(missed...)
}

// reporting returns a contender whose command times itself and prints the result.
func reporting(argv []string) *contender {
	return &contender{name: strings.Join(argv, " "), once: func() (time.Duration, error) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		took, parseErr := time.ParseDuration(strings.TrimSpace(string(out)))
		return took, errors.Join(err, parseErr)
	}}
}

// serve sends each client as many bytes as it asks for.
func serve(listener net.Listener) {
	piece := make([]byte, 256<<10)
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer func() { _ = conn.Close() }()
			request := make([]byte, 32)
			n, err := conn.Read(request)
			for left, _ := strconv.Atoi(string(request[:n])); err == nil && left > 0; left -= n {
				n, err = conn.Write(piece[:min(left, len(piece))])
			}
		}()
	}
}

// client prints the time of one download, or the median time of many connections with one exchange each. The time
// includes the DNS lookup.
func client(work, target string) error {
	size, times, buffer := 1, make([]time.Duration, dials), make([]byte, 256<<10)
	if work == "bulk" {
		size, times = bulkBytes, times[:1]
	}
	for i := range times {
		started := time.Now()
		conn, err := net.Dial("tcp", target)
		if err != nil {
			return err
		}
		_, err = io.WriteString(conn, strconv.Itoa(size))
		for left, n := size, 0; err == nil && left > 0; left -= n {
			n, err = conn.Read(buffer)
		}
		times[i] = time.Since(started)
		if err := errors.Join(err, conn.Close()); err != nil {
			return err
		}
	}
	slices.Sort(times)
	_, err := fmt.Println(times[len(times)/2])
	return err
}
