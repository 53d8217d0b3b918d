package infra

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that every machine knows the same zones

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsscheduler"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsschedulertargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Schedule runs a job again and again.
type Schedule struct {
	Name string `json:"name"`
	// Expression is EventBridge Scheduler's. Timezone is UTC if empty.
	Expression string      `json:"expression"`
	Timezone   string      `json:"timezone"`
	Job        cloud.Input `json:"job"`
	// Export takes the place of Job.
	Export *cloud.ExportInput `json:"export"`
}

var expressionForm = form{
	regexp.MustCompile(`^(cron\(\S+ \S+ (\? \S+ [^?\s]+|[^?\s]+ \S+ \?) \S+\)|rate\([1-9]\d* (minute|hour|day)s?\)|at\(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\))$`),
	"cron(0 3 * * ? *), which has six fields and a ? for one of the days, or rate(6 hours)",
}

// check refuses now what would otherwise fail at three in the morning.
func (s Schedule) check(c *Config) error {
	_, zoneErr := time.LoadLocation(s.Timezone)
	if err := errors.Join(nameForm.check("name", s.Name), expressionForm.check("expression", s.Expression), zoneErr,
		require(s.Timezone != "Local", "timezone: name a zone, such as Europe/Berlin")); err != nil {
		return err
	}
	j, err := s.checkSource(c)
	if j == nil {
		return err
	}
	return errors.Join(
		err, allowed("write", c.Write, j.Publish, true),
		allowed("write", c.Write, j.Destination, false), allowed("write", c.Write, j.Removed, false),
		require(j.KMSKey == "" || j.KMSKey == store.S3ManagedKey || slices.Contains(c.KMSKeys, j.KMSKey), "%s is not in kmsKeys", j.KMSKey))
}

// checkSource returns the job, if it is valid, and whether the config lets it read its source.
func (s Schedule) checkSource(c *Config) (*job.Job, error) {
	if s.Export == nil {
		if err := s.Job.Validate(); err != nil {
			return nil, err
		}
		return &s.Job.Job, allowed("read", c.Read, s.Job.Source, job.IsTable(s.Job.Source))
	}
	in := *s.Export
	if err := errors.Join(require(s.Job.Source == "", `give "job" or "export", not both`), in.Validate()); err != nil {
		return nil, err
	}
	_, _, err := c.Clusters.Find(in.Source)
	return &in.Job.Job, err
}

func allowed(field string, places []string, place string, isTable bool) error {
	covered := slices.ContainsFunc(prefixes(places), func(prefix string) bool {
		_, isInside := store.Within(place, prefix)
		return isInside
	})
	if table, _ := job.ParseTable(place); isTable {
		covered = slices.ContainsFunc(tables(places), func(pattern string) bool {
			matches, _ := path.Match(pattern, table.Database+"/"+table.Name)
			return matches
		})
	}
	return require(covered || place == "", "%s is not covered by %q", place, field)
}

// input leaves < and > as they are, or Scheduler would not see its placeholder.
func (s Schedule) input() string {
	s.Job.Schedule = &cloud.Delivery{Name: s.Name, Time: "<aws.scheduler.scheduled-time>"}
	var input any = s.Job
	if s.Export != nil {
		input = cloud.ExportInput{Job: s.Export.Job, Schedule: s.Job.Schedule}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(input)
	return strings.TrimSpace(text.String())
}

func (w *Workflow) addSchedules() {
	if len(w.config.Schedules) == 0 {
		return
	}
	props := &awssqs.QueueProps{RetentionPeriod: awscdk.Duration_Days(jsii.Number(14)), EnforceSSL: jsii.Bool(true), Encryption: awssqs.QueueEncryption_SQS_MANAGED}
	if w.key != nil {
		props.Encryption, props.EncryptionMasterKey = awssqs.QueueEncryption_KMS, w.key
	}
	undelivered := awssqs.NewQueue(w.Scope, jsii.String("Undelivered"), props)
	suppress(undelivered, "AwsSolutions-SQS3", "This is the dead-letter queue.")
	undelivered.MetricApproximateNumberOfMessagesVisible(nil).CreateAlarm(w.Scope, jsii.String("UndeliveredAlarm"), &awscloudwatch.CreateAlarmOptions{
		AlarmDescription: jsii.String(fmt.Sprintf("A schedule of %s could not start its execution.", w.config.Name)),
		Threshold:        jsii.Number(1), EvaluationPeriods: jsii.Number(1), TreatMissingData: awscloudwatch.TreatMissingData_NOT_BREACHING,
	}).AddAlarmAction(awscloudwatchactions.NewSnsAction(w.Alerts))
	w.Alerts.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{w.service("cloudwatch")}, Actions: jsii.Strings("sns:Publish"), Resources: &[]*string{w.Alerts.TopicArn()},
	}))

	role := awsiam.NewRole(w.Scope, jsii.String("SchedulerRole"), &awsiam.RoleProps{AssumedBy: w.service("scheduler")})
	undelivered.GrantSendMessages(role)
	if w.key != nil {
		suppress(role, wildcardRule, "CDK grants kms:GenerateDataKey* and kms:ReEncrypt* on the one key of the queue.")
	}
	for _, schedule := range w.config.Schedules {
		machine := w.StateMachine
		if schedule.Export != nil {
			machine = w.ExportStateMachine
		}
		var zone awscdk.TimeZone
		if schedule.Timezone != "" {
			zone = awscdk.TimeZone_Of(&schedule.Timezone)
		}
		awsscheduler.NewSchedule(w.Scope, jsii.String("Schedule-"+schedule.Name), &awsscheduler.ScheduleProps{
			ScheduleName: jsii.String(w.config.Name + "-" + schedule.Name),
			Schedule:     awsscheduler.ScheduleExpression_Expression(&schedule.Expression, zone),
			Target: awsschedulertargets.NewStepFunctionsStartExecution(machine, &awsschedulertargets.ScheduleTargetBaseProps{
				Input: awsscheduler.ScheduleTargetInput_FromText(jsii.String(schedule.input())), DeadLetterQueue: undelivered, Role: role,
			}),
		}).Node().AddDependency(role, machine.Node().Scope()) // a rate fires at once, so the policies must be there
	}
}
