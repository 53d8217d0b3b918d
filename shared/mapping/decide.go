package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// source is how one index maps a field that is no struct.
type source struct {
	index, mappedAs string
	kind            Kind
	// lack says why the table would not get the whole of the field from this index.
	lack string
}

func (m *merger) note(path string, p property, kind Kind, isInNested bool) {
	mappedAs := p.Type
	s := source{index: m.index, mappedAs: cmp.Or(mappedAs, "object"), kind: kind}
	switch {
	case mappedAs == "alias":
		s.lack = "is an alias in index " + m.index + ": name the field that it stands for"
	case p.Script != nil:
		s.lack = "is computed by a script in index " + m.index + ", so documents do not hold it: name the fields that the script reads"
	case mappedAs == "constant_keyword" && isInNested:
		s.lack = "is a constant_keyword inside a nested field in index " + m.index + ", which documents need not hold: " + elsewhere
	case len(m.includes) > 0 && !m.includes.match(path) || m.excludes.mayTouch(path, kind):
		s.lack = "is left out of _source in index " + m.index + ": " + elsewhere
	case len(m.wanted) > 0 && !m.wanted.match(path):
		s.lack = "is left out by --fields: add it there"
	}
	if kinds[mappedAs].IsDate() && !kind.IsDate() {
		s.mappedAs = unreadableDate
	}
	m.addSource(path, s)
}

// noteCopies takes the value of a copy_to: a path, or a list of them.
func (m *merger) noteCopies(targets any) {
	switch targets := targets.(type) {
	case string:
		m.addSource(targets, source{lack: "is filled by copy_to in index " + m.index + ", so documents do not hold it: name the fields that are copied"})
	case []any:
		for _, target := range targets {
			m.noteCopies(target)
		}
	}
}

func (m *merger) addSource(path string, s source) {
	// A pattern may match thousands of indexes, of which most are alike.
	if !slices.ContainsFunc(m.sources[path], func(seen source) bool {
		return seen.mappedAs == s.mappedAs && seen.kind == s.kind && (seen.lack == "") == (s.lack == "")
	}) {
		m.sources[path] = append(m.sources[path], s)
	}
}

const (
	unreadableDate = "date in a format that could be misread"
	elsewhere      = "choose another column, or export the indexes apart"
)

// Decide marks a column as one by which a flag picks the rows that survive, and refuses it if the
// mappings show that it would pick wrongly. A name that is no field's is left for the run to judge.
func (t *Table) Decide(flag, name string, isOrder bool) error {
	if strings.EqualFold(name, RoutingColumn) {
		t.HasRoutingColumn = true
		return nil
	}
	use := flag + " " + name
	field, path := t.Root.find(name, func(f *Field) string { return f.Column })
	if field == nil || path != name { // the mapping may have another field of this very name
		renamed, _ := t.Root.find(name, func(f *Field) string { return f.Name })
		switch err := t.checkWhole(use, name); {
		case err != nil:
			return err
		case field == nil && renamed != nil:
			return fmt.Errorf("%s: give the field's name in the table, which is %q", use, t.Root.columnOf(renamed))
		case len(t.pathsBelow(name)) > 0:
			return fmt.Errorf("%s: the field gets no column, because another has its name: leave that one out with --fields", use)
		case field == nil:
			return nil
		}
	}
	if err := t.checkWhole(use, path); err != nil {
		return err
	}
	return t.mark(field, path, use, isOrder)
}

func (t *Table) pathsBelow(top string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.sources)), func(path string) bool { return !strings.HasPrefix(path+".", top+".") })
}

func (t *Table) checkWhole(use, top string) error {
	for _, path := range t.pathsBelow(top) {
		for _, s := range t.sources[path] {
			if s.lack != "" {
				return fmt.Errorf("%s: field %q %s", use, path, s.lack)
			}
		}
	}
	return nil
}

func (t *Table) mark(f *Field, path, use string, isOrder bool) error {
	if f.Decides = use; f.Kind == Millis {
		f.Kind = Micros
	}
	for _, child := range f.Children {
		if err := t.mark(child, path+"."+child.Name, use, false); err != nil {
			return err
		}
	}
	if f.Kind == Object {
		return nil
	}
	for _, s := range t.sources[path] {
		if first := t.sources[path][0]; s.kind != first.kind && s.kind.join(first.kind) >= Text {
			return fmt.Errorf("%s: field %q cannot be compared: it is %s in index %s, but %s in index %s: %s",
				use, path, first.mappedAs, first.index, s.mappedAs, s.index, elsewhere)
		} else if isOrder && (s.kind == JSON || slices.Contains([]string{unreadableDate, "ip", "version"}, s.mappedAs)) {
			return fmt.Errorf("%s: field %q is %s in index %s, and its text does not sort as its values do: choose another column", use, path, s.mappedAs, s.index)
		}
	}
	return nil
}

// find matches a name in any case, as a run does: no two columns differ only in that.
// It also returns the field's path in a document.
func (f *Field) find(name string, nameOf func(*Field) string) (*Field, string) {
	outer, inner, isDotted := strings.Cut(name, ".")
	i := slices.IndexFunc(f.Children, func(child *Field) bool { return strings.EqualFold(nameOf(child), outer) })
	if i < 0 {
		return nil, ""
	} else if !isDotted {
		return f.Children[i], f.Children[i].Name
	}
	found, path := f.Children[i].find(inner, nameOf)
	return found, f.Children[i].Name + "." + path
}

func (f *Field) columnOf(target *Field) string {
	for _, child := range f.Children {
		if child == target {
			return child.Column
		} else if below := child.columnOf(target); below != "" {
			return child.Column + "." + below
		}
	}
	return ""
}
