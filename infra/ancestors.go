package infra

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// maxAncestorsPerBucket keeps a role within IAM's size limits. A bucket with more gets a wildcard in their place.
const maxAncestorsPerBucket = 16

// getAncestorPrefixes returns, by bucket, the prefixes above some locations. Each is "" or ends in a slash.
func getAncestorPrefixes(locations []string) map[string][]string {
	prefixesByBucket := map[string][]string{}
	for _, location := range locations {
		for _, ancestor := range store.GetAncestors(location) {
			bucket, prefix := store.SplitS3(ancestor + "/")
			if !slices.Contains(prefixesByBucket[bucket], prefix) {
				prefixesByBucket[bucket] = append(prefixesByBucket[bucket], prefix)
			}
		}
	}
	for bucket, prefixes := range prefixesByBucket {
		if len(prefixes) > maxAncestorsPerBucket {
			prefixesByBucket[bucket] = []string{"", "*/"}
		}
	}
	return prefixesByBucket
}

func getBucketARN(bucket string) string {
	return fmt.Sprintf("arn:%s:s3:::%s", *awscdk.Aws_PARTITION(), bucket)
}

// allowAncestorListing allows listing the keys that start with one of namePrefixes, in each directory above the locations.
func (g grantee) allowAncestorListing(locations, namePrefixes []string) {
	prefixesByBucket := getAncestorPrefixes(locations)
	for _, bucket := range slices.Sorted(maps.Keys(prefixesByBucket)) {
		var listable []string
		for _, prefix := range prefixesByBucket[bucket] {
			for _, namePrefix := range namePrefixes {
				listable = append(listable, prefix+namePrefix)
			}
		}
		g.allowListing(getBucketARN(bucket), listable)
	}
}

// getSparkLogResources returns the commit logs that Spark may keep above the locations.
func getSparkLogResources(locations []string) (resources []string) {
	for bucket, prefixes := range getAncestorPrefixes(locations) {
		for _, prefix := range prefixes {
			resources = append(resources, getBucketARN(bucket)+"/"+prefix+table.SparkLogDirectory+"*")
		}
	}
	slices.Sort(resources)
	return resources
}
