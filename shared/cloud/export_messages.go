package cloud

import (
	"encoding/json"
	"fmt"

	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/store"
)

// ExportSuffix follows a stack's name in that of its export workflow.
const ExportSuffix = "-export"

// ExportInput is the input of an execution that exports.
type ExportInput struct {
	export.Job
	Schedule *Delivery `json:"schedule,omitempty"`
}

// Validate fills in the defaults, and refuses what a function could not run.
func (in *ExportInput) Validate() error {
	if in.Schedule != nil && in.Keep == 0 {
		in.Keep = job.DefaultKeep
	}
	if err := in.Job.Validate(); err != nil {
		return err
	}
	for _, location := range []string{in.Destination, in.Removed} {
		if location != "" && !store.IsS3(location) {
			return fmt.Errorf("%s is not on S3, so the workflow cannot reach it", location)
		}
	}
	return nil
}

// Cluster is one that the stack may read, and the way into it. A job cannot name others, or
// choose a secret, so nobody who starts one can send credentials elsewhere.
type Cluster struct {
	URL string `json:"url"`
	// Secret is an ARN in Secrets Manager. Domain is the ARN of an Amazon domain, to sign requests for.
	Secret string `json:"secret,omitempty"`
	Domain string `json:"domain,omitempty"`
	// AllowHTTP permits credentials on an http:// URL. It is not a job field, so that a job cannot turn it on.
	AllowHTTP bool `json:"allowHttp,omitempty"`
}

// Access returns the settings for connecting to the cluster.
func (c Cluster) Access() search.Access {
	return search.Access{Secret: c.Secret, SigV4: c.Domain != "", AllowHTTP: c.AllowHTTP}
}

// Clusters are in the environment variable ClustersVariable, as JSON.
type Clusters []Cluster

// ClustersVariable is set for the functions that talk to a cluster.
const ClustersVariable = "LAKEDEDUP_CLUSTERS"

// Find returns the indexes that a job's source names, and the way into their cluster.
func (all Clusters) Find(source string) (search.Target, search.Access, error) {
	target, err := search.ParseTarget(source)
	if err != nil {
		return target, search.Access{}, err
	}
	for _, c := range all {
		if c.URL == target.Cluster || c.URL == target.Cluster+"/" {
			return target, c.Access(), nil
		}
	}
	return target, search.Access{}, fmt.Errorf(`%s is not among the "clusters" of the stack's config`, target.Cluster)
}

// SliceTask is a Slice task's input and output. It runs again until it is Done.
type SliceTask struct {
	Task
	Done bool `json:"done"`
}

// Failure is a run that has failed while it had a snapshot.
type Failure struct {
	Run
	Caught struct{ Error, Cause string } `json:"caught"`
}

// message returns the words of a function's error, which a Map's does not have.
func (f *Failure) message() string {
	var fromLambda struct{ ErrorMessage string }
	if json.Unmarshal([]byte(f.Caught.Cause), &fromLambda) == nil && fromLambda.ErrorMessage != "" {
		return fromLambda.ErrorMessage
	}
	return "a slice could not be read (" + f.Caught.Error + ")"
}
