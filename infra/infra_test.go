package infra

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store/storetest"
)

var must = storetest.Must

const boundary = "arn:aws:iam::111111111111:policy/limits"

const goodConfig = `"read": ["s3://source/customer/", "glue://shop/customer"], "write": ["s3://lake/clean", "glue://shop/clean_*"]`

func scheduled(fields string) string {
	return `"schedules": [{"name": "nightly", "expression": "cron(0 3 * * ? *)", "job": {"key": ["id"], ` + fields + `}}]`
}

type resource struct {
	Type       string
	Properties map[string]any
}

// synthesized is a locked-down stack. Its functions are empty files: the end-to-end tests build and run the real ones.
var synthesized = sync.OnceValues(func() (map[string]resource, error) {
	config, err := job.Decode[Config]([]byte(`{` + goodConfig + `, "permissionsBoundary": "` + boundary + `", "subnets": ["subnet-0a1b2c3d"], "securityGroups": ["sg-0a1b2c3d"], ` +
		scheduled(`"source": "glue://shop/customer", "destination": "s3://lake/clean/customer", "publish": "shop.clean_customer"`) + `}`))
	if err != nil {
		return nil, err
	}
	directory, _ := os.MkdirTemp("", "")
	defer os.RemoveAll(directory)
	stack, err := newTestStack(config, directory)
	if err != nil {
		return nil, err
	}
	return getResources(stack)
})

// newTestStack assembles config in a stack, whose functions and output are in directory.
func newTestStack(config Config, directory string) (awscdk.Stack, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	for stage := range stageNeeds {
		_ = os.Mkdir(filepath.Join(directory, strings.ToLower(stage)+".d"), 0o777)
	}
	stack := awscdk.NewStack(awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String(filepath.Join(directory, "out"))}), jsii.String("Own"), nil)
	assemble(stack, "Dedup", config, directory)
	return stack, nil
}

func getResources(stack awscdk.Stack) (map[string]resource, error) {
	var template struct{ Resources map[string]resource }
	err := json.Unmarshal([]byte(text(assertions.Template_FromStack(stack, nil).ToJSON())), &template)
	return template.Resources, err
}

func text(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func resources(t *testing.T, kind string) (found []map[string]any) {
	all, err := synthesized()
	must(t, err)
	for _, r := range all {
		if r.Type == "AWS::"+kind {
			found = append(found, r.Properties)
		}
	}
	if len(found) == 0 {
		t.Fatalf("the stack has no %s", kind)
	}
	return found
}

func TestNoRoleCanChangeASource(t *testing.T) {
	onlyReads, mentions := regexp.MustCompile(`^\[?("(s3:GetObject|s3:ListBucket|glue:Get\w+)",?)+\]?$`), 0
	for _, policy := range resources(t, "IAM::Policy") {
		for _, statement := range policy["PolicyDocument"].(map[string]any)["Statement"].([]any) {
			actions, on := text(statement.(map[string]any)["Action"]), text(statement.(map[string]any)["Resource"])
			reachesSource := regexp.MustCompile(`:::source|table/(shop/customer|\*)`).MatchString(on) || on == `"*"` && !strings.Contains(actions, "ec2:")
			if reachesSource {
				mentions++
			}
			if reachesSource && !onlyReads.MatchString(actions) || strings.Contains(actions, "*") {
				t.Errorf("%s allows %s on %s", policy["PolicyName"], actions, on)
			}
		}
	}
	if mentions < 4 {
		t.Fatalf("only %d statements reach the source", mentions)
	}
}

func TestLockedDownAccounts(t *testing.T) {
	for _, role := range resources(t, "IAM::Role") {
		if role["PermissionsBoundary"] != boundary || role["ManagedPolicyArns"] != nil {
			t.Errorf("role: %s", text(role))
		}
	}
	roles := map[string]bool{}
	for _, f := range resources(t, "Lambda::Function") {
		const want = `[["arm64"],true,"provided.al2023",{"SecurityGroupIds":["sg-0a1b2c3d"],"SubnetIds":["subnet-0a1b2c3d"]}]`
		if got := text([]any{f["Architectures"], f["MemorySize"].(float64) <= 3008, f["Runtime"], f["VpcConfig"]}); got != want || roles[text(f["Role"])] {
			t.Errorf("%s: %s with the role %s", f["FunctionName"], got, text(f["Role"]))
		}
		roles[text(f["Role"])] = true
	}
	bucket := resources(t, "S3::Bucket")[0]
	if strings.Contains(text(bucket["PublicAccessBlockConfiguration"]), "false") || bucket["BucketEncryption"] == nil ||
		!strings.Contains(text(bucket["LifecycleConfiguration"]), `"ExpirationInDays":16`) {
		t.Errorf("work bucket: %s", text(bucket))
	}
}

func TestAScheduleNamesItsDelivery(t *testing.T) {
	target := resources(t, "Scheduler::Schedule")[0]["Target"].(map[string]any)
	if !strings.Contains(target["Input"].(string), `"time":"<aws.scheduler.scheduled-time>"`) || target["DeadLetterConfig"] == nil {
		t.Fatalf("target: %s", text(target))
	}
}

func TestBadConfigsAreExplained(t *testing.T) {
	for fields, want := range map[string]string{
		`"reads": []`:                                         `unknown field "reads"`,
		`"read": ["lake/customer"]`:                           "s3://bucket/prefix",
		`"write": ["s3://lake/*"]`:                            "no wildcard",
		`"read": ["glue://shop/customer"]`:                    "s3:// location too",
		`"write": ["s3://lake--use1-az4--x-s3/clean"]`:        "directory bucket",
		`"memory": 128`:                                       "between 256",
		`"architecture": "x86"`:                               "x86_64",
		`"logRetentionDays": 31`:                              "[1 7 14",
		`"kmsKeys": ["alias/data"]`:                           "key/ID",
		`"subnets": ["subnet-0a1b2c3d"]`:                      "go together",
		`"alertEmails": ["data at home"]`:                     "not an address",
		`"name": "a b"`:                                       "name:",
		`"read": ["s3://lake"], "write": ["s3://lake/clean"]`: "overlaps the source",
		`"read": ["s3://lake"], "workBucket": "lake"`:         "overlaps the source",
		goodConfig + "," + scheduled(`"source": "s3://source/customer_old", "check": true`):                                               `customer_old is not covered by "read"`,
		goodConfig + "," + scheduled(`"source": "s3://source/customer"`):                                                                  "no destination",
		goodConfig + "," + scheduled(`"source": "glue://shop/customer", "destination": "s3://lake/clean", "publish": "shop.x"`):           `shop.x is not covered by "write"`,
		`"schedules": [{"name": "a", "expression": "0 3 * * *", "job": {}}]`:                                                              "six fields",
		`"schedules": [{"name": "a", "expression": "cron(0 3 * * * *)", "job": {}}]`:                                                      "a ? for",
		`"schedules": [{"job": {"removed": "s3://lake/x"}}, {"job": {"destination": "s3://lake/x/y"}}]`:                                   "another schedule's",
		`"clusters": [{"url": "https://ann:hush@host"}]`:                                                                                  "number 1 is not like",
		`"clusters": [{"url": "https://host", "secret": "reader"}]`:                                                                       "in full",
		`"schedules": [{"name": "a", "expression": "rate(1 day)", "export": {"source": "https://host/a", "destination": "s3://lake/a"}}]`: `not among the "clusters"`,
		`"schedules": [{"export": {"destination": "s3://lake/x"}}, {"job": {"destination": "s3://lake/x/y"}}]`:                            "another schedule's",
		`"schedules": [{"name": "a", "timezone": "Berlin", "job": {}}]`:                                                                   "time zone",
	} {
		config, err := job.Decode[Config]([]byte("{" + fields + "}"))
		if err == nil {
			err = config.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestTheConfigsInTheDocsAreValid(t *testing.T) {
	page, err := os.ReadFile("../docs/deploy.md")
	must(t, err)
	blocks := regexp.MustCompile("(?s)```json\n(\\{\n  \"read\".*?)```").FindAllSubmatch(page, -1)
	for _, block := range blocks {
		config, err := job.Decode[Config](block[1])
		must(t, err)
		must(t, config.Validate())
	}
	if len(blocks) == 0 {
		t.Fatal("the page has no config")
	}
}

type state struct {
	Type, Next, Default, StartAt string
	Choices                      []struct{ Next string }
	Retry, Catch                 []struct{ ErrorEquals []string }
	ItemProcessor                *state
	States                       map[string]state
}

// definition returns the states of the dedup workflow, with every reference left out.
func definition(t *testing.T) (machine state) {
	all := resources(t, "StepFunctions::StateMachine")
	properties := all[slices.IndexFunc(all, func(p map[string]any) bool { return p["StateMachineName"] == "lakededup" })]
	var joined strings.Builder
	for _, part := range properties["DefinitionString"].(map[string]any)["Fn::Join"].([]any)[1].([]any) {
		literal, _ := part.(string)
		joined.WriteString(literal)
	}
	must(t, json.Unmarshal([]byte(joined.String()), &machine))
	return machine
}

func TestOnlyTasksRetryAndNothingIsCaught(t *testing.T) {
	var check func(states map[string]state)
	check = func(states map[string]state) {
		for name, s := range states {
			retried := fmt.Sprint(s.Retry)
			if len(s.Catch) > 0 || strings.Contains(retried, "States.ALL") || (s.Type == "Task") != strings.Contains(retried, "TooManyRequests") {
				t.Errorf("%s retries %s and catches %v", name, retried, s.Catch)
			}
			if s.ItemProcessor != nil {
				check(s.ItemProcessor.States)
			}
		}
	}
	check(definition(t).States)
}
