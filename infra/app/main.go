// Command app is what cdk.json runs: one stack, from deploy.json or the file of `-c config=FILE`.
package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/lakededup/lakededup/infra"
)

func main() {
	if err := synthesize(); err != nil {
		fmt.Fprintln(os.Stderr, "lakededup:", err)
		os.Exit(1)
	}
}

func synthesize() error {
	defer jsii.Close()
	app := awscdk.NewApp(nil)
	setting := func(name string) string {
		value, _ := app.Node().TryGetContext(&name).(string)
		return value
	}
	file := cmp.Or(setting("config"), "deploy.json")
	config, err := infra.ReadConfig(file)
	if err == nil {
		err = config.Validate()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	stack := awscdk.NewStack(app, &config.Name, &awscdk.StackProps{
		Description:                 jsii.String("lakededup: one row per key in a Parquet table"),
		SuppressTemplateIndentation: jsii.Bool(true), // indented, the policies of a large config would exceed CloudFormation's 1 MB
	})
	workflow, err := infra.New(stack, "Workflow", config)
	if err != nil {
		return err
	}
	if len(config.Read)+len(config.Clusters) == 0 {
		awscdk.Annotations_Of(stack).AddWarning(jsii.String(file + ` has nothing under "read", so the workflow will be denied every table.`))
	}
	awscdk.NewCfnOutput(stack, jsii.String("StateMachine"), &awscdk.CfnOutputProps{Value: workflow.StateMachine.StateMachineArn()})
	awscdk.NewCfnOutput(stack, jsii.String("Alerts"), &awscdk.CfnOutputProps{Value: workflow.Alerts.TopicArn()})
	for _, stage := range slices.Sorted(maps.Keys(workflow.Functions)) {
		awscdk.NewCfnOutput(stack, jsii.String(stage+"Role"), &awscdk.CfnOutputProps{Value: workflow.Functions[stage].Role().RoleArn()})
	}
	if setting("nag") == "true" {
		awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	}
	app.Synth(nil)
	return nil
}
