package catalog

import (
	"context"
	"fmt"
	"strings"
)

// Promotion is what Promote did.
type Promotion struct {
	Table string `json:"table"`
	From  string `json:"from"`
	To    string `json:"to"`
	// Undo holds the statements that point the table back. It is empty if the table was there already.
	Undo []string `json:"undo"`
	// ChangedFiles holds the files that were added to From, replaced or removed while the table was being switched.
	ChangedFiles []string `json:"changedFiles,omitempty"`
}

// Promote points an unpartitioned table at another location in one update, if approve agrees to leave the one it has.
func (c *Catalog) Promote(ctx context.Context, table, location string, approve func(from *Source) error) (*Promotion, error) {
	h, err := c.open(table)
	if err != nil {
		return nil, err
	}
	source, err := h.source(ctx)
	if err != nil {
		return nil, err
	}
	done := &Promotion{Table: h.String(), From: source.Location, To: normalize(location), Undo: []string{}}
	if len(source.table.PartitionKeys) > 0 {
		return nil, fmt.Errorf("table %s is partitioned, so one update cannot move it: use --publish", h)
	} else if done.From == done.To {
		return done, nil
	} else if err := approve(source); err != nil {
		return nil, err
	}
	alter := fmt.Sprintf("ALTER TABLE `%s`.`%s` SET ", h.Database, h.Name)
	done.Undo = append(done.Undo, alter+"LOCATION "+quote(done.From+"/"))
	if serde := source.table.StorageDescriptor.SerdeInfo; serde != nil && serde.Parameters[sparkPath] != "" {
		done.Undo = append(done.Undo, alter+"SERDEPROPERTIES ('path' = "+quote(serde.Parameters[sparkPath])+") /* in Spark */")
	}
	return done, h.update(ctx, source.table, moved(inputOf(source.table), done.To))
}

// quote makes a string of Hive's DDL, which Athena speaks.
func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}
