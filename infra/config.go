package infra

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Config is all that a deployment can be told. docs/deploy.md describes each field.
type Config struct {
	Name string `json:"name"`
	// Read and Write hold s3:// prefixes and glue://db/table names.
	Read      []string   `json:"read"`
	Write     []string   `json:"write"`
	Schedules []Schedule `json:"schedules"`
	// Clusters are what may be exported. With any, the stack has the export's workflow too.
	Clusters cloud.Clusters `json:"clusters"`

	Concurrency      int      `json:"concurrency"`
	Memory           int      `json:"memory"` // in Lambda's MB
	Architecture     string   `json:"architecture"`
	AlertEmails      []string `json:"alertEmails"`
	LogRetentionDays int      `json:"logRetentionDays"`

	// KMSKeys are those of the data. EncryptionKey is for what the stack itself stores.
	KMSKeys             []string `json:"kmsKeys"`
	EncryptionKey       string   `json:"encryptionKey"`
	PermissionsBoundary string   `json:"permissionsBoundary"`
	Subnets             []string `json:"subnets"`
	SecurityGroups      []string `json:"securityGroups"`
	WorkBucket          string   `json:"workBucket"`
}

// ReadConfig reads a config from a JSON file. It does not validate it.
func ReadConfig(file string) (Config, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Config{}, err
	}
	return job.Decode[Config](data)
}

const bucketPattern = `[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]`

// A form is what some field must look like.
type form struct {
	pattern *regexp.Regexp
	example string
}

var (
	nameForm = form{regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,29}$`), "nightly-orders, of at most 30 characters"}
	// IAM would read *, ? and ${ in a prefix as patterns.
	placeForm    = form{regexp.MustCompile(`^s3://` + bucketPattern + `(/[^*?$]*)?$|^glue://[\w-]+/[\w*-]+$`), "s3://bucket/prefix, with no wildcard, or glue://db/table"}
	keyForm      = form{regexp.MustCompile(`^arn:aws[\w-]*:kms:[\w-]+:\d{12}:key/[\w-]+$`), "arn:aws:kms:REGION:ACCOUNT:key/ID"}
	boundaryForm = form{regexp.MustCompile(`^arn:aws[\w-]*:iam::(\d{12}|aws):policy/[\w+=,.@/-]+$`), "arn:aws:iam::ACCOUNT:policy/NAME"}
	subnetForm   = form{regexp.MustCompile(`^subnet-[0-9a-f]+$`), "subnet-0a1b2c3d"}
	groupForm    = form{regexp.MustCompile(`^sg-[0-9a-f]+$`), "sg-0a1b2c3d"}
	bucketForm   = form{regexp.MustCompile(`^` + bucketPattern + `$`), "my-bucket"}
)

func (f form) check(field string, values ...string) error {
	for _, value := range values {
		if !f.pattern.MatchString(value) {
			return fmt.Errorf("%s: %q is not like %s", field, value, f.example)
		}
	}
	return nil
}

func optional(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Validate fills in the defaults, and reports everything that is wrong.
func (c *Config) Validate() error {
	c.Name, c.Architecture = cmp.Or(c.Name, "lakededup"), cmp.Or(c.Architecture, "arm64")
	c.Concurrency, c.Memory, c.LogRetentionDays = cmp.Or(c.Concurrency, cloud.DefaultConcurrency), cmp.Or(c.Memory, cloud.DefaultMemory), cmp.Or(c.LogRetentionDays, 30)
	problems := []error{
		nameForm.check("name", c.Name), placeForm.check("read", c.Read...), placeForm.check("write", c.Write...),
		keyForm.check("kmsKeys", c.KMSKeys...), keyForm.check("encryptionKey", optional(c.EncryptionKey)...),
		boundaryForm.check("permissionsBoundary", optional(c.PermissionsBoundary)...), bucketForm.check("workBucket", optional(c.WorkBucket)...),
		subnetForm.check("subnets", c.Subnets...), groupForm.check("securityGroups", c.SecurityGroups...),
		checkClusters(c.Clusters), c.checkEnvironmentSize(),
		require(len(c.Read) == 0 || len(prefixes(c.Read)) > 0, "read: a Glue table needs its s3:// location too"),
		require(len(c.Write) == 0 || len(prefixes(c.Write)) > 0, "write: a Glue table needs its s3:// location too"),
		require((len(c.Subnets) == 0) == (len(c.SecurityGroups) == 0), "subnets and securityGroups go together"),
		require(c.Concurrency >= 1 && c.Concurrency <= 10000, "concurrency: %d is not between 1 and 10000", c.Concurrency),
		require(c.Memory >= cloud.MinMemory && c.Memory <= cloud.MaxMemory, "memory: %d is not between %d and %d (MB)", c.Memory, cloud.MinMemory, cloud.MaxMemory),
		require(goArchitectures[c.Architecture] != "", "architecture: %q is neither arm64 nor x86_64", c.Architecture),
		require(retentions[c.LogRetentionDays] != "", "logRetentionDays: %d is not one of %v", c.LogRetentionDays, slices.Sorted(maps.Keys(retentions))),
	}
	for _, email := range c.AlertEmails {
		address, err := mail.ParseAddress(email)
		problems = append(problems, require(err == nil && address.Address == email, "alertEmails: %q is not an address", email))
	}
	written := prefixes(c.Write)
	if c.WorkBucket != "" {
		written = append(written, "s3://"+c.WorkBucket+"/"+strings.TrimSuffix(c.workPrefix(), "/"))
	}
	for _, location := range slices.Concat(prefixes(c.Read), written) {
		bucket, _ := store.SplitS3(location)
		problems = append(problems, store.CheckBucket(bucket))
	}
	for _, read := range prefixes(c.Read) {
		for _, write := range written {
			problems = append(problems, require(!store.Overlap(read, write), "%s is written and overlaps the source %s: no role may be able to change a source", write, read))
		}
	}
	names := map[string]bool{}
	var outputs []string
	for _, schedule := range c.Schedules {
		problems = append(problems, require(!names[schedule.Name], "two schedules are called %q", schedule.Name))
		names[schedule.Name] = true
		if err := schedule.check(c); err != nil {
			problems = append(problems, fmt.Errorf("schedule %q: %w", schedule.Name, err))
		}
		j := schedule.Job.Job
		if schedule.Export != nil {
			j = schedule.Export.Job.Job
		}
		for _, output := range prefixes([]string{j.Destination, j.Removed}) {
			shares := slices.ContainsFunc(outputs, func(other string) bool { return store.Overlap(output, other) })
			problems, outputs = append(problems, require(!shares, "schedule %q: %s overlaps another schedule's output", schedule.Name, output)), append(outputs, output)
		}
	}
	return errors.Join(problems...)
}

// workPrefix keeps apart the deployments that share a work bucket.
func (c *Config) workPrefix() string { return c.Name + "/" }

// prefixes returns the S3 locations of a list, with no last slash.
func prefixes(places []string) (locations []string) {
	for _, place := range places {
		if store.IsS3(place) {
			locations = append(locations, strings.TrimRight(place, "/"))
		}
	}
	return locations
}

// tables returns the tables of a list as db/table, where the table may hold wildcards.
func tables(places []string) (names []string) {
	for _, place := range places {
		if name, ok := strings.CutPrefix(place, "glue://"); ok {
			names = append(names, strings.ToLower(name))
		}
	}
	return names
}
