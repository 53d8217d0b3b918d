package infra

import (
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/shared/job"
)

func TestCheckClusters_RejectsCredentialsOverHTTP(t *testing.T) {
	const secret = `"secret": "arn:aws:secretsmanager:eu-west-1:111111111111:secret:reader-a1B2c3"`
	const domain = `"domain": "arn:aws:es:eu-west-1:111111111111:domain/shop"`
	for fields, isRejected := range map[string]bool{
		`"url": "http://search.invalid", ` + secret:                    true,
		`"url": "http://search.invalid", ` + domain:                    true,
		`"url": "http://search.invalid", "allowHttp": true, ` + secret: false,
		`"url": "https://search.invalid", ` + secret:                   false,
		`"url": "http://search.invalid"`:                               false,
	} {
		clusters, err := job.Decode[cloud.Clusters]([]byte("[{" + fields + "}]"))
		if err != nil {
			t.Fatal(err)
		}
		err = checkClusters(clusters)
		if (err != nil) != isRejected || err != nil && !strings.Contains(err.Error(), `"allowHttp": true`) {
			t.Errorf("%s: got error %v", fields, err)
		}
	}
}

func TestScheduleInput_PassesSkipClosed(t *testing.T) {
	schedule, err := job.Decode[Schedule]([]byte(`{"export": {"source": "https://search.invalid/logs-*", "skipClosed": true}}`))
	if err != nil {
		t.Fatal(err)
	}
	input, err := job.Decode[cloud.ExportInput]([]byte(schedule.input()))
	if err != nil || !input.SkipClosed {
		t.Fatalf("got input %s and error %v", schedule.input(), err)
	}
}
