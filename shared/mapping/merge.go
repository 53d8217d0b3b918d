package mapping

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/dates"
)

// maxDepth keeps a table within Parquet readers' limits, with a list at every level. Deeper objects are JSON.
const maxDepth = 30

// Table is the fields that some indexes share.
type Table struct {
	Root *Field
	// NotInSource names the mapped fields that an index leaves out of _source.
	NotInSource []string
	// Dates holds the format of every date field by its path, also of those that get no column.
	Dates map[string]string
	// HasRoutingColumn is set if a mapping requires routing values, or the job compares them.
	HasRoutingColumn bool
	// sources is what each index makes of each path, for Decide.
	sources map[string][]source
}

type property struct {
	Type, Format, Locale   string
	Enabled, Script, Value any
	CopyTo                 any `json:"copy_to"`
	Properties             map[string]property
}

type index struct {
	Mappings struct {
		property
		Source struct {
			Enabled            *bool
			Mode               string
			Includes, Excludes []string
		} `json:"_source"`
		Routing struct{ Required bool } `json:"_routing"`
	}
}

// draft is a field that more indexes may still change.
type draft struct {
	Field
	children map[string]*draft
}

type merger struct {
	index                      string
	wanted, includes, excludes patterns
	paths                      map[string]Kind
	notInSource                map[string]bool
	dates                      map[string]string
	sources                    map[string][]source
}

// Merge reads the entries of a reply to _mapping. wanted, if not empty, holds patterns of the fields to keep.
func Merge(indexes map[string]json.RawMessage, wanted []string) (*Table, error) {
	m := merger{wanted: compile(wanted), paths: map[string]Kind{}, notInSource: map[string]bool{}, dates: map[string]string{}}
	m.sources = map[string][]source{}
	root, requiresRouting := &draft{}, false
	for _, m.index = range slices.Sorted(maps.Keys(indexes)) {
		var entry index
		if err := json.Unmarshal(indexes[m.index], &entry); err != nil {
			return nil, fmt.Errorf("read the mapping of index %s: %w", m.index, err)
		}
		source := entry.Mappings.Source
		if source.Enabled != nil && !*source.Enabled || strings.EqualFold(source.Mode, "disabled") {
			return nil, fmt.Errorf("index %s does not keep its documents (_source is disabled), so it cannot be exported", m.index)
		}
		m.includes, m.excludes = compile(source.Includes), compile(source.Excludes)
		m.addAll(root, "", entry.Mappings.Properties, false)
		requiresRouting = requiresRouting || entry.Mappings.Routing.Required
	}
	for i, pattern := range m.wanted {
		reaches := func(path string) bool { return patterns{pattern}.reach(path, m.paths[path]) }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(m.paths)), reaches) {
			return nil, fmt.Errorf("--fields %s matches no field in _source that the mapping has", wanted[i])
		}
	}
	table := &Table{Root: root.finish(0), NotInSource: slices.Sorted(maps.Keys(m.notInSource)), Dates: m.dates, sources: m.sources}
	table.Root.Kind, table.HasRoutingColumn = Object, requiresRouting
	table.Root.nameColumns(true)
	return table, nil
}

func (m *merger) addAll(parent *draft, prefix string, properties map[string]property, isInNested bool) {
	for name, p := range properties {
		if outer, inner, isDotted := strings.Cut(name, "."); isDotted { // from "subobjects": false
			name, p = outer, property{Properties: map[string]property{inner: p}}
		}
		path := prefix + name
		kind, isKnown := kinds[p.Type]
		format := DateFormat{cmp.Or(p.Format, dates.Default), p.Locale}
		if !isKnown || kind == Object && (len(p.Properties) == 0 || p.Enabled == false) {
			kind = JSON
		} else if kind.IsDate() {
			m.dates[path] = format.Pattern
			if _, isReadable := dates.Compile(format.Pattern, format.Locale); !isReadable {
				kind = Text
			}
		}
		m.noteCopies(p.CopyTo)
		child := parent.children[name]
		if child == nil {
			child = &draft{Name: name}
		}
		if kind == Object {
			m.addAll(child, path+".", p.Properties, isInNested || p.Type == "nested")
		} else if m.note(path, p, kind, isInNested); p.Type != "alias" && m.keeps(path, kind) {
			child.addLeaf(kind, format, m.index)
			child.addValueSource(p, m.index, isInNested)
		}
		if child.Kind != Object || len(child.children) > 0 {
			if parent.children == nil {
				parent.children = map[string]*draft{}
			}
			parent.children[name], child.IsNested = child, child.IsNested || p.Type == "nested"
		}
	}
}

func (m *merger) keeps(path string, kind Kind) bool {
	if len(m.wanted) > 0 && !m.wanted.reach(path, kind) {
		return false
	}
	if len(m.includes) > 0 && !m.includes.reach(path, kind) || m.excludes.match(path) {
		m.notInSource[path] = true
		return false
	}
	m.paths[path] = max(m.paths[path], kind)
	return true
}

func (d *draft) addLeaf(kind Kind, format DateFormat, index string) {
	switch {
	case d.Kind == Object:
		d.Kind, d.Format, d.OtherFormats = kind, format, map[string]DateFormat{}
	case kind.IsDate() && format != d.Format:
		d.OtherFormats[index] = format
	}
	d.Kind = d.Kind.join(kind)
}

// addValueSource records where the value is, for the types that do not have it as a plain member of _source.
// A constant in a nested field is not recorded: filling it in would add nested documents that the index lacks.
func (d *draft) addValueSource(p property, index string, isInNested bool) {
	d.IsSemanticText = d.IsSemanticText || p.Type == "semantic_text"
	constant, hasValue := p.Value.(string)
	if p.Type != "constant_keyword" || !hasValue || isInNested {
		return
	}
	if d.ConstantByIndex == nil {
		d.ConstantByIndex = map[string]string{}
	}
	d.ConstantByIndex[index] = constant
}

// finish makes a struct of a field that is an object in any index.
func (d *draft) finish(depth int) *Field {
	f := d.Field
	if len(d.children) > 0 && depth == maxDepth {
		f.Kind = JSON
	} else if len(d.children) > 0 {
		f.Kind = Object
		for _, name := range slices.Sorted(maps.Keys(d.children)) {
			f.Children = append(f.Children, d.children[name].finish(depth+1))
		}
	}
	f.IsNested = f.IsNested && f.Kind == Object
	return &f
}

// patterns pick fields as _source filters do: * matches anything, and an object brings its fields.
type patterns []*regexp.Regexp

func compile(globs []string) (compiled patterns) {
	for _, glob := range globs {
		compiled = append(compiled, regexp.MustCompile(`^`+strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(glob, "?")), `\*`, ".*")+`(\.|$)`))
	}
	return compiled
}

func (p patterns) match(path string) bool {
	return slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(path) })
}

// reach also accepts JSON of which a pattern picks a part. Below any other kind, as in title.keyword, documents have nothing.
func (p patterns) reach(path string, kind Kind) bool {
	return p.match(path) || kind == JSON && slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool {
		return strings.HasPrefix(pattern.String(), "^"+regexp.QuoteMeta(path+"."))
	})
}

// mayTouch also accepts JSON in which a wildcard could match a part.
func (p patterns) mayTouch(path string, kind Kind) bool {
	return p.reach(path, kind) || kind == JSON && slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool {
		start, _, hasWildcard := strings.Cut(pattern.String(), ".*")
		return hasWildcard && strings.HasPrefix("^"+regexp.QuoteMeta(path), start)
	})
}
