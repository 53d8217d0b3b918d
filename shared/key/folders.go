package key

import (
	"path"
	"regexp"
	"strconv"
	"strings"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// partition is a folder such as day=9.
type partition struct{ name, value string }

func (p partition) isNull() bool { return p.value == hiveNull }

var hiveEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// unescape leaves a stray % as it is, like Hive.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return hiveEscape.ReplaceAllStringFunc(text, func(escape string) string {
		b, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string([]byte{byte(b)})
	})
}

// partitionsOf returns a file's partitions, outermost first.
func (r *Rules) partitionsOf(file string) []partition {
	folder, _ := path.Split(file)
	if hivePath, ok := r.HivePaths[folder]; ok {
		folder = hivePath
	}
	partitions, _ := parseFolder(folder)
	return partitions
}

// parseFolder also returns the length of the path up to the end of its last partition.
func parseFolder(folder string) (partitions []partition, end int) {
	at := 0
	for step := range strings.SplitAfterSeq(folder, "/") {
		at += len(step)
		if name, value, ok := strings.Cut(strings.TrimSuffix(step, "/"), "="); ok && name != "" {
			partitions, end = append(partitions, partition{unescape(name), unescape(value)}), at
		}
	}
	return partitions, end
}

// HiveFolder returns the innermost partition folder above a file, with the names, in lower case, and the values on the way.
func HiveFolder(file string) (folder string, names, values []string) {
	folder, _ = path.Split(file)
	partitions, end := parseFolder(folder)
	for _, p := range partitions {
		names, values = append(names, strings.ToLower(p.name)), append(values, p.value)
	}
	return folder[:end], names, values
}

// findPartition returns the innermost partition of a name, preferring exact case.
func findPartition(partitions []partition, name string) (found partition, ok bool) {
	for _, p := range partitions {
		if p.name == name || strings.EqualFold(p.name, name) && found.name != name {
			found, ok = p, true
		}
	}
	return found, ok
}
