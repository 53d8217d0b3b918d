package infra

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// needs lists the actions of one stage, by where they apply.
type needs struct {
	source, output, work []string
	// sourceTables and outputTables are Glue's actions on the tables of read and write.
	sourceTables, outputTables []string
	// scansCatalog is for retention, which must see every table that may point at a run.
	scansCatalog bool
	// probesCatalog is for the stage that checks, before any work, that retention can reach the catalog.
	probesCatalog bool
	// probesAncestors is for the stage that looks above a source for a table format's metadata, and above a destination for another output.
	probesAncestors bool
}

const (
	get, put, remove, list        = "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:ListBucket"
	listUploads, listParts, abort = "s3:ListBucketMultipartUploads", "s3:ListMultipartUploadParts", "s3:AbortMultipartUpload"
)

var (
	// Without list, S3 reports a missing object as denied.
	readOnly  = []string{get, list}
	readWrite = []string{get, put, list}
	ownOutput = []string{get, put, remove, list, listUploads, listParts, abort}
)

var stageNeeds = map[string]needs{
	"Plan": {
		source: readOnly, output: ownOutput, work: readWrite, probesCatalog: true, probesAncestors: true,
		sourceTables: []string{"glue:GetTable", "glue:GetPartitions"}, outputTables: []string{"glue:GetDatabase", "glue:GetTable"},
	},
	"Partition": {source: readOnly, work: readWrite},
	"Shuffle":   {work: readWrite},
	"Dedup":     {work: readWrite},
	// Layout reads back the most repeated keys, and releases the destination if a guard fails.
	"Layout":  {source: readOnly, output: ownOutput, work: readWrite},
	"Compact": {source: readOnly, output: []string{get, put, list, listUploads, listParts, abort}, work: readOnly},
	"Commit":  {output: ownOutput, work: []string{get, put, list, remove}},
	"Publish": {output: ownOutput, work: readOnly, scansCatalog: true, outputTables: []string{
		"glue:GetTable", "glue:CreateTable", "glue:UpdateTable", "glue:GetPartitions",
		// The batch calls are checked against both names.
		"glue:BatchCreatePartition", "glue:CreatePartition", "glue:BatchUpdatePartition", "glue:UpdatePartition", "glue:BatchDeletePartition", "glue:DeletePartition",
	}},

	"Open":    {output: ownOutput, work: readWrite, probesCatalog: true, probesAncestors: true, outputTables: []string{"glue:GetDatabase", "glue:GetTable"}},
	"Slice":   {work: readWrite},
	"Settle":  {work: readWrite},
	"Abandon": {output: ownOutput, work: []string{get, list, remove}},
	"Conform": {work: readWrite},
	"Adopt":   {work: readWrite},
}

type grantee struct{ awsiam.Role }

func (g grantee) allow(actions, resources []string, conditions map[string]any) {
	if len(actions) == 0 {
		return
	}
	for _, group := range splitStatementValues(resources) {
		props := &awsiam.PolicyStatementProps{Actions: jsii.Strings(actions...), Resources: jsii.Strings(group...)}
		if conditions != nil {
			props.Conditions = &conditions
		}
		g.AddToPrincipalPolicy(awsiam.NewPolicyStatement(props))
	}
}

func (w *Workflow) grant(role awsiam.Role, n needs) {
	c, g := &w.config, grantee{role}
	g.allow([]string{"logs:CreateLogStream", "logs:PutLogEvents"}, []string{*w.logs.LogGroupArn()}, nil)
	throughLogs := map[string]any{"StringEquals": map[string]any{"kms:ViaService": "logs." + *awscdk.Aws_REGION() + "." + *awscdk.Aws_URL_SUFFIX()}}
	g.allow([]string{"kms:Encrypt", "kms:Decrypt", "kms:ReEncryptFrom", "kms:ReEncryptTo", "kms:GenerateDataKey", "kms:GenerateDataKeyWithoutPlaintext", "kms:DescribeKey"},
		optional(c.EncryptionKey), throughLogs)
	g.allowS3(n.source, prefixes(c.Read))
	g.allowS3(n.output, prefixes(c.Write))
	g.allowS3(n.work, []string{"s3://" + *w.WorkBucket.BucketName() + "/" + c.Name})
	if n.probesAncestors && n.source != nil {
		g.allowAncestorListing(prefixes(c.Read), table.GetMetadataDirectories())
		g.allow([]string{get}, getSparkLogResources(prefixes(c.Read)), nil)
	}
	if n.probesAncestors {
		g.allowAncestorListing(prefixes(c.Write), []string{dest.MarkerPrefix})
	}
	g.allow(n.sourceTables, glueResources(tables(c.Read)), nil)
	g.allow(n.outputTables, glueResources(tables(c.Write)), nil)
	if n.scansCatalog {
		g.allow([]string{"glue:GetDatabases", "glue:GetTables", "glue:GetPartitions"}, glueResources([]string{"*/*"}), nil)
	}
	if n.probesCatalog {
		g.allow([]string{"glue:GetDatabases"}, glueResources([]string{"*/*"}), nil)
	}
	throughS3 := map[string]any{"StringLike": map[string]any{"kms:ViaService": "s3.*." + *awscdk.Aws_URL_SUFFIX()}}
	g.allow(kmsActions(slices.Concat(n.source, n.output)), c.KMSKeys, throughS3)
	if w.workKey != nil {
		g.allow(kmsActions(n.work), []string{*w.workKey.KeyArn()}, throughS3)
	}
	if n.sourceTables != nil || n.outputTables != nil { // a catalog's metadata may be encrypted too
		throughGlue := map[string]any{"StringLike": map[string]any{"kms:ViaService": "glue.*." + *awscdk.Aws_URL_SUFFIX()}}
		g.allow([]string{"kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey"}, c.KMSKeys, throughGlue)
	}
	if len(c.Subnets) > 0 { // only Lambda itself may use these: the function's code has a source ARN
		g.allow([]string{
			"ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
			"ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
		}, []string{"*"}, map[string]any{"Null": map[string]any{"lambda:SourceFunctionArn": "true"}})
	}
	awscdk.Aspects_Of(role).Add(&managedPolicyAspect{
		"The wildcards stand for the objects below a configured prefix, the tables that retention must see, and network interfaces, which have no names beforehand.",
	}, nil)
}

func kmsActions(s3Actions []string) (actions []string) {
	if len(s3Actions) > 0 {
		actions = append(actions, "kms:Decrypt")
	}
	if slices.Contains(s3Actions, put) {
		actions = append(actions, "kms:GenerateDataKey")
	}
	return actions
}

// allowS3 shares each statement among many locations, since the size of a role's policies is limited.
func (g grantee) allowS3(actions, locations []string) {
	var objects, buckets []string
	listable := map[string][]string{}
	for _, location := range locations {
		name, prefix := store.SplitS3(location)
		bucket := getBucketARN(name)
		if listable[bucket] == nil {
			buckets = append(buckets, bucket)
		}
		objects, listable[bucket] = append(objects, bucket+"/"+store.Join(prefix, "*")), append(listable[bucket], store.Join(prefix, "*"))
	}
	g.allow(slices.DeleteFunc(slices.Clone(actions), func(action string) bool { return action == list || action == listUploads }), objects, nil)
	if slices.Contains(actions, listUploads) { // it knows no prefix condition
		g.allow([]string{listUploads}, buckets, nil)
	}
	if slices.Contains(actions, put) { // no other ACL, which could make an object public
		g.allow([]string{"s3:PutObjectAcl"}, objects, map[string]any{"StringEquals": map[string]any{"s3:x-amz-acl": "bucket-owner-full-control"}})
	}
	if !slices.Contains(actions, list) {
		return
	}
	for _, bucket := range buckets {
		if slices.Contains(listable[bucket], "*") {
			g.allow([]string{list}, []string{bucket}, nil)
			continue
		}
		g.allowListing(bucket, listable[bucket])
	}
}

func (g grantee) allowListing(bucketARN string, prefixes []string) {
	for _, group := range splitStatementValues(prefixes) {
		g.allow([]string{list}, []string{bucketARN}, map[string]any{"StringLike": map[string]any{"s3:prefix": group}})
	}
}

// glueResources names tables with their databases and the catalog, all of which Glue checks.
func glueResources(tables []string) (arns []string) {
	start := fmt.Sprintf("arn:%s:glue:%s:%s:", *awscdk.Aws_PARTITION(), *awscdk.Aws_REGION(), *awscdk.Aws_ACCOUNT_ID())
	for _, table := range tables {
		database, _, _ := strings.Cut(table, "/")
		arns = append(arns, start+"catalog", start+"database/"+database, start+"table/"+table)
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}
