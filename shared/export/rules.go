package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/mapping"
)

// GetSourceID identifies what an export reads, so that exports of other documents or fields never replace one another.
func (j *Job) GetSourceID() string {
	return fmt.Sprintf("%s %s %q", strings.TrimSuffix(j.Source, "/"), j.Query, j.Fields)
}

// decide marks the columns that pick the rows that survive.
func decide(table *mapping.Table, j *job.Job) error {
	type use struct {
		flag, reference string
		isOrder         bool
	}
	var uses []use
	for _, reference := range j.Key {
		uses = append(uses, use{"--key", reference, false})
	}
	for _, order := range j.Order {
		flag := "--latest"
		if order.Earliest != "" {
			flag = "--earliest"
		}
		uses = append(uses, use{flag, order.Column(), true})
	}
	for _, condition := range j.DeleteWhen {
		uses = append(uses, use{"--delete-when", condition.Column, false})
	}
	for _, u := range uses {
		reference, err := job.ParseColumnReference(u.reference) // no column of an export has a | or a : in its name
		if err != nil {
			return err
		}
		for _, path := range reference.Paths {
			if err := table.Decide(u.flag, path, u.isOrder && reference.Type == ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// getSourceRules returns what a search index adds to the job's rules. hasRouting says that the table has a routing column.
func (e *Env) getSourceRules(hasRouting bool) key.SourceRules {
	j := &e.Plan.Job
	if len(j.Key) == 0 {
		return key.SourceRules{}
	}
	isInKey := func(column string) bool {
		return slices.ContainsFunc(j.Key, func(text string) bool {
			reference, _ := job.ParseColumnReference(text) // decide has rejected an invalid one
			return len(reference.Paths) > 0 && strings.EqualFold(reference.Paths[0], column)
		})
	}
	rules := key.SourceRules{Rankings: map[string][]string{mapping.IndexColumn: e.Export.RankedIndexes}}
	if len(e.Export.RankedIndexes) > 1 {
		rules.TieBreakers = append(rules.TieBreakers, mapping.IndexColumn)
	}
	if e.Export.Snapshot.OrderDependsOnSlices() && !isInKey(mapping.IDColumn) {
		rules.TieBreakers = append(rules.TieBreakers, mapping.IDColumn+":text")
	}
	if hasRouting && isInKey(mapping.IDColumn) && !isInKey(mapping.RoutingColumn) {
		rules.Invariant = mapping.RoutingColumn + "|" + mapping.IDColumn // a document without a routing value is routed by its id
	}
	return rules
}
