package infra

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/shared/job"
	engine "github.com/lakededup/lakededup/shared/stage"
)

var goArchitectures = map[string]string{"arm64": "arm64", "x86_64": "amd64"}

// buildFunctions returns a folder that has <stage>/bootstrap for each function. It names them by
// import path, so it also works from a module that only requires this one.
func buildFunctions(architecture string) (folder string, cleanUp func(), err error) {
	if folder, err = os.MkdirTemp("", "lakededup-functions-"); err != nil {
		return "", nil, err
	}
	cleanUp = func() { _ = os.RemoveAll(folder) }
	// With no commit in them, binaries whose code is the same are not uploaded again.
	build := exec.Command("go", "build", "-buildvcs=false", "-tags=lambda.norpc", "-ldflags=-s -w", "-o", folder, "github.com/lakededup/lakededup/functions/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+goArchitectures[architecture])
	if output, err := build.CombinedOutput(); err != nil {
		cleanUp()
		return "", nil, fmt.Errorf("build the functions: %w\n%s", err, output)
	}
	binaries, err := filepath.Glob(filepath.Join(folder, "*"))
	for i := 0; i < len(binaries) && err == nil; i++ {
		if err = os.Mkdir(binaries[i]+".d", 0o755); err == nil {
			err = os.Rename(binaries[i], filepath.Join(binaries[i]+".d", "bootstrap"))
		}
	}
	return folder, cleanUp, err
}

// function returns a stage's function, with a role of its own.
func (w *Workflow) function(stage string) awslambda.IFunction {
	if known := w.Functions[stage]; known != nil {
		return known
	}
	c, name := &w.config, strings.ToLower(stage)
	role := awsiam.NewRole(w.Scope, jsii.String(stage+"Role"), &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(jsii.String("lambda.amazonaws.com"), nil)})
	architecture := awslambda.Architecture_ARM_64()
	if c.Architecture == "x86_64" {
		architecture = awslambda.Architecture_X86_64()
	}
	memory := job.Size(c.Memory) << 20
	if name == "compact" {
		memory = engine.CompactMemory(memory)
	}
	settings := c.getSettings(*w.WorkBucket.S3UrlForObject(jsii.String(c.workPrefix())))
	function := awslambda.NewFunction(w.Scope, jsii.String(stage+"Function"), &awslambda.FunctionProps{
		FunctionName: jsii.String(c.Name + "-" + name), Description: jsii.String("lakededup: the " + stage + " stage"),
		Runtime: awslambda.Runtime_PROVIDED_AL2023(), Architecture: architecture, Handler: jsii.String("bootstrap"),
		Code:       awslambda.Code_FromAsset(jsii.String(filepath.Join(w.binaries, name+".d")), nil),
		MemorySize: jsii.Number(memory >> 20), Timeout: awscdk.Duration_Minutes(jsii.Number(15)),
		Role: role, LogGroup: w.logs, LoggingFormat: awslambda.LoggingFormat_JSON,
		Environment: &map[string]*string{cloud.SettingsVariable: awscdk.Stack_Of(w.Scope).ToJsonString(settings, nil)},
	})
	if len(c.Subnets) > 0 { // by id, since a lookup of the VPC would need credentials at every synthesis
		function.Node().DefaultChild().(awslambda.CfnFunction).SetVpcConfig(&awslambda.CfnFunction_VpcConfigProperty{
			SubnetIds: jsii.Strings(c.Subnets...), SecurityGroupIds: jsii.Strings(c.SecurityGroups...),
		})
	}
	w.grant(role, stageNeeds[stage])
	w.Functions[stage] = function
	return function
}
