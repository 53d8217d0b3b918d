package infra

import (
	"encoding/json"
	"strings"

	"github.com/lakededup/lakededup/shared/cloud"
)

// maxEnvironmentSize is Lambda's limit on a function's variables, which it measures as one JSON object.
const maxEnvironmentSize = 4096

const maxBucketNameLength = 63

// getSettings returns the cloud.Settings of the functions, as a map since workURL may hold tokens.
func (c *Config) getSettings(workURL string) map[string]any {
	settings := map[string]any{"name": c.Name, "work": workURL, "concurrency": c.Concurrency}
	if c.WorkBucket != "" { // the stack's own bucket has the key as its default
		settings["workKey"] = c.EncryptionKey
	}
	return settings
}

// checkEnvironmentSize measures the environment of a function that reads the clusters.
func (c *Config) checkEnvironmentSize() error {
	settings, _ := json.Marshal(c.getSettings("s3://" + strings.Repeat("b", maxBucketNameLength) + "/" + c.workPrefix()))
	clusters, _ := json.Marshal(c.Clusters)
	environment, _ := json.Marshal(map[string]string{cloud.SettingsVariable: string(settings), cloud.ClustersVariable: string(clusters)})
	return require(len(environment) <= maxEnvironmentSize,
		`clusters: these %d need %d bytes of a function's environment, and Lambda allows %d: move some to a second stack with another "name"`,
		len(c.Clusters), len(environment), maxEnvironmentSize)
}
