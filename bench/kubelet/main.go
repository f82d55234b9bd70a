// Command kubelet times kubelet's own static CPU policy on a workload that bench/run wrote.
//
// It prints the mean nanoseconds a pair of each round. Only kubelet's calls are timed: pods are
// made beforehand, nothing is logged, and no metric is registered.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

const usage = "usage: kubelet [-state FOLDER] [-picks FILE] WORKLOAD ROUNDS PAIRS"

func main() {
	stateDir := flag.String("state", "", "keep kubelet's checkpoint file in this folder")
	picksPath := flag.String("picks", "", "write each allocation's name and CPUs to this file")
	flag.Parse()
	klog.SetLoggerWithOptions(logr.Discard(), klog.ContextualLogger(true))
	if err := run(flag.Args(), *stateDir, *picksPath); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string, stateDir, picksPath string) error {
	if len(args) != 3 {
		return errors.New(usage)
	}
	rounds, roundsErr := strconv.Atoi(args[1])
	pairs, pairsErr := strconv.Atoi(args[2])
	if roundsErr != nil || pairsErr != nil || rounds < 1 || pairs < 1 {
		return errors.New(usage)
	}
	work, err := readWorkload(args[0], rounds*pairs)
	if err != nil {
		return err
	}
	node, err := newNode(work, stateDir)
	if err != nil {
		return err
	}

	var picks strings.Builder
	play := func(batch []pair) (elapsed time.Duration, err error) {
		for _, pair := range batch {
			start := time.Now()
			if err := node.play(pair); err != nil {
				return 0, err
			}
			elapsed += time.Since(start)
			fmt.Fprintln(&picks, pair.pod.UID, strings.Trim(fmt.Sprint(node.cpus(pair.pod)), "[]"))
		}
		return elapsed, nil
	}
	if _, err := play(work.fill); err != nil {
		return err
	}
	for round := range rounds {
		elapsed, err := play(work.pairs[round*pairs:][:pairs])
		if err != nil {
			return err
		}
		fmt.Println(elapsed.Nanoseconds() / int64(pairs))
	}
	if picksPath == "" {
		return nil
	}
	return os.WriteFile(picksPath, []byte(picks.String()), 0o644)
}
