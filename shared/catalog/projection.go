package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/store"
)

const templateParameter = "storage.location.template"

// templateName returns templateParameter as a table spells it.
func templateName(parameters map[string]string) string {
	for name := range parameters {
		if strings.EqualFold(name, templateParameter) {
			return name
		}
	}
	return templateParameter
}

// projection tells which folders Athena's partition projection reaches, and their values.
type projection struct {
	pattern *regexp.Regexp
	groups  []int // the column of each of the pattern's groups
	columns []projected
}

// projected is the values of one column: those that match pattern and that accepts, if set, agrees to.
type projected struct {
	pattern string
	accepts func(value string) bool
}

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

func newProjection(table *types.Table, location string) (*projection, error) {
	parameters := map[string]string{}
	for name, value := range table.Parameters {
		parameters[strings.ToLower(name)] = value
	}
	p, template := &projection{}, ""
	var names []string
	for _, key := range table.PartitionKeys {
		name := strings.ToLower(aws.ToString(key.Name))
		column, err := project(func(setting string) string { return parameters["projection."+name+"."+setting] })
		if err != nil {
			return nil, fmt.Errorf("the projection of %s %w", name, err)
		}
		names, p.columns, template = append(names, name), append(p.columns, column), template+name+"=${"+name+"}/"
	}
	if custom := parameters[templateParameter]; custom != "" {
		var isInside bool
		if template, isInside = store.Within(normalize(custom)+"/", location); !isInside {
			return nil, fmt.Errorf("its partitions are at %s, outside the table's location %s", custom, location)
		}
	}
	pattern, at := "^", 0
	for _, match := range placeholder.FindAllStringSubmatchIndex(template, -1) {
		column := slices.Index(names, strings.ToLower(template[match[2]:match[3]]))
		if column < 0 {
			return nil, fmt.Errorf("%s has %s, which is not a partition column", templateParameter, template[match[0]:match[1]])
		}
		pattern, at = pattern+regexp.QuoteMeta(template[at:match[0]])+"("+p.columns[column].pattern+")", match[1]
		p.groups = append(p.groups, column)
	}
	for column, name := range names {
		if !slices.Contains(p.groups, column) {
			return nil, fmt.Errorf("%s lacks ${%s}", templateParameter, name)
		}
	}
	var err error
	p.pattern, err = regexp.Compile(pattern + regexp.QuoteMeta(template[at:]))
	return p, err
}

func (p *projection) valuesOf(folder string) ([]string, bool) {
	match := p.pattern.FindStringSubmatch(folder)
	if match == nil {
		return nil, false
	}
	values := make([]string, len(p.columns))
	for group, column := range p.groups {
		value, accepts := match[group+1], p.columns[column].accepts
		if accepts != nil && !accepts(value) || values[column] != "" && values[column] != value {
			return nil, false
		}
		values[column] = value
	}
	return values, true
}

func project(setting func(string) string) (projected, error) {
	low, high, _ := strings.Cut(setting("range"), ",")
	low, high = strings.TrimSpace(low), strings.TrimSpace(high)
	interval, _ := strconv.ParseInt(strings.TrimSpace(setting("interval")), 10, 64)
	interval = max(interval, 1)
	switch kind := strings.ToLower(strings.TrimSpace(setting("type"))); kind {
	case "injected":
		return projected{pattern: `[^/]+`}, nil
	case "enum":
		return projected{pattern: strings.ReplaceAll(regexp.QuoteMeta(setting("values")), ",", "|")}, nil
	case "date":
		return projectDates(strings.TrimSpace(setting("format")), low, high, interval, setting("interval.unit"))
	case "integer":
		first, firstErr := strconv.ParseInt(low, 10, 64)
		last, lastErr := strconv.ParseInt(high, 10, 64)
		if errors.Join(firstErr, lastErr) != nil {
			return projected{}, fmt.Errorf("has the range %q, which is not two integers", setting("range"))
		}
		digits, _ := strconv.Atoi(strings.TrimSpace(setting("digits")))
		return projected{`-?\d+`, func(value string) bool {
			n, err := strconv.ParseInt(value, 10, 64)
			return err == nil && n >= first && n <= last && uint64(n-first)%uint64(interval) == 0 && value == fmt.Sprintf("%0*d", digits, n)
		}}, nil
	default:
		return projected{}, fmt.Errorf("has the unknown type %q", kind)
	}
}
