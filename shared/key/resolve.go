package key

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
)

// Table is what Resolve checks a job against.
type Table struct {
	Files []File
	// HivePaths and PartitionTypes are nil, unless the table is from a catalog. The types are Hive's, by column name.
	HivePaths, PartitionTypes map[string]string
	// FindFileWithValue returns the URL of a file with the schema in which a column is not null throughout, or "".
	// If it is nil, every column is taken to have values.
	FindFileWithValue func(schema *parquet.Schema, columnIndex int) (url string, err error)
	SourceRules
}

// SourceRules are what a source adds to the rules of a job.
type SourceRules struct {
	// Rankings lists, by column name, all of a text column's values in ascending order.
	Rankings map[string][]string
	// TieBreakers are column references that apply after the job's order. The greatest value wins.
	TieBreakers []string
	// Invariant names a column in which the rows of one key must not differ.
	Invariant string
}

type resolver struct {
	Table
	trees map[*parquet.Schema]*node
	rules *Rules
}

// role is what a job uses a field for, by the name that errors use.
type role string

const (
	keyRole    role = "key"
	rowRole    role = "--distinct"
	orderRole  role = "order"
	deleteRole role = "delete"
)

// Resolve checks a job against a table.
func Resolve(j *job.Job, table Table) (*Rules, error) {
	rules := &Rules{Base: j.Base, NullKeys: j.NullKeys, HivePaths: table.HivePaths, Cased: map[string]bool{}, JobOrderCount: len(j.Order)}
	r := &resolver{Table: table, trees: map[*parquet.Schema]*node{}, rules: rules}
	for _, file := range table.Files {
		if r.trees[file.Schema] == nil {
			r.trees[file.Schema] = newTree(file.Schema)
			r.trees[file.Schema].addCased(rules.Cased)
		}
	}
	onlyBase, err := r.checkBase()
	if err != nil {
		return nil, err
	}
	if err := r.resolveKey(j); err != nil {
		return nil, err
	}
	if err := r.resolveOrder(j); err != nil {
		return nil, err
	}
	for _, condition := range j.DeleteWhen {
		if onlyBase && r.lacksReference(condition.Column) {
			continue
		}
		if err := r.resolveDelete(condition); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

func (r *resolver) resolveKey(j *job.Job) error {
	for _, reference := range j.Key {
		field, err := r.resolveReference(reference, keyRole, Identity)
		if err != nil {
			return err
		}
		r.rules.Key = append(r.rules.Key, field)
	}
	if !j.Distinct {
		return nil
	}
	paths := []Path{{}}
	for _, name := range r.partitionNames() {
		paths = append(paths, Path{Name: name, FromFolder: true, OnlyFolder: true})
	}
	for _, p := range paths {
		field := Field{Name: p.Name, Paths: []Path{p}}
		if err := r.resolveField(&field, rowRole); err != nil {
			return err
		}
		r.rules.Key = append(r.rules.Key, field)
	}
	return nil
}

func (r *resolver) resolveOrder(j *job.Job) error {
	orders := slices.Clone(j.Order)
	for _, reference := range r.TieBreakers {
		orders = append(orders, job.Order{Latest: reference})
	}
	if r.rules.HasInvariant = r.Invariant != ""; r.rules.HasInvariant {
		orders = append(orders, job.Order{Latest: r.Invariant + ":text"})
	}
	for _, order := range orders {
		use := Latest
		if order.Earliest != "" {
			use = Earliest
		}
		field, err := r.resolveReference(order.Column(), orderRole, use)
		if err != nil {
			return err
		}
		r.rules.Order = append(r.rules.Order, field)
	}
	return nil
}

var dmsFullLoad = regexp.MustCompile(`^LOAD[0-9A-F]{8}\.`)

func (r *resolver) checkBase() (onlyBase bool, err error) {
	bases, load, hasChanges := 0, "", false
	for _, file := range r.Files {
		isLoad := dmsFullLoad.MatchString(path.Base(file.Key))
		hasChanges = hasChanges || !isLoad
		if r.rules.Base.Match(file.Key) {
			bases++
		} else if isLoad && load == "" {
			load = file.URL
		}
	}
	switch {
	case load != "" && hasChanges:
		return false, fmt.Errorf("%s looks like an AWS DMS full load, whose rows must lose to every change: add --base 'LOAD*'", load)
	case bases == 0 && len(r.rules.Base) > 0:
		return false, fmt.Errorf("--base %s matches no file of the source", strings.Join(r.rules.Base, ", "))
	}
	return bases == len(r.Files), nil
}

func (r *resolver) partitionNames() []string {
	names := map[string]bool{}
	for _, file := range r.Files {
		for _, p := range r.rules.partitionsOf(file.Key) {
			names[p.name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// lacks reports whether no file has a column or a partition of this name.
func (r *resolver) lacks(name string) bool {
	for _, tree := range r.trees {
		if len(tree.find(name)) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(r.partitionNames(), func(other string) bool { return strings.EqualFold(name, other) })
}

// lacksReference reports whether no file has any of a valid reference's paths.
func (r *resolver) lacksReference(text string) bool {
	reference, err := job.ParseColumnReference(text)
	return err == nil && !slices.ContainsFunc(append(reference.Paths, text), func(name string) bool { return !r.lacks(name) })
}

func (r *resolver) resolveReference(text string, fieldRole role, use Use) (Field, error) {
	field, err := r.parseReference(text, fieldRole)
	if err != nil {
		return field, err
	}
	field.Use = use
	for name, values := range r.Rankings {
		if fieldRole != orderRole || !strings.EqualFold(name, text) {
			continue
		}
		field.Ranks = map[string]int{}
		for rank, value := range values {
			field.Ranks[value] = rank
		}
	}
	return field, r.resolveField(&field, fieldRole)
}

// parseReference returns a field whose paths all exist. A column whose name is the whole text takes precedence.
func (r *resolver) parseReference(text string, fieldRole role) (Field, error) {
	if !r.lacks(text) {
		return Field{Name: text, Paths: []Path{{Name: text}}}, nil
	}
	reference, err := job.ParseColumnReference(text)
	if err != nil {
		return Field{}, err
	}
	field := Field{Name: text, Modifiers: reference.Modifiers}
	for _, name := range reference.Paths {
		// Until the first update or delete, a writer that infers types has no fields for before.
		if r.lacks(name) && (len(reference.Paths) == 1 || !r.hasNonStructAncestor(name)) {
			problem := fmt.Sprintf("%s column %q is in no file", fieldRole, name)
			if strings.Contains(name, ":") {
				problem += " (the modifiers are :number, :timestamp, :timestamp=PATTERN, :position, :text, :trim, :lower and :ornull)"
			}
			return field, r.notFound(problem, name, r.Files)
		}
		field.Paths = append(field.Paths, Path{Name: name})
	}
	if _, err := compileTimestampFormat(field.Modifiers); err != nil {
		return field, fmt.Errorf("%s column %q has the invalid pattern %q: %w", fieldRole, text, field.Modifiers.TimestampPattern, err)
	}
	return field, nil
}

func (r *resolver) hasNonStructAncestor(name string) bool {
	for _, tree := range r.trees {
		if tree.findNonStructAncestor(name) != nil {
			return true
		}
	}
	return false
}

// resolveField finds a field in every file, and then the type as which all of them are compared.
func (r *resolver) resolveField(field *Field, fieldRole role) error {
	types, err := r.collectTypes(field, fieldRole)
	if err != nil {
		return err
	}
	if err := types.unify(); err != nil {
		return err
	}
	return r.checkPartitionValues(field)
}

// collectTypes visits each schema and each partition value that a field takes values from.
func (r *resolver) collectTypes(field *Field, fieldRole role) (*typeUnifier, error) {
	types := newTypeUnifier(r, field, fieldRole)
	isPresent := make([]bool, len(r.Files))
	for i := range field.Paths {
		if err := r.collectPathTypes(&field.Paths[i], types, isPresent); err != nil {
			return nil, err
		}
	}
	missing := MissingColumn{Column: field.Name}
	for i, file := range r.Files {
		if isPresent[i] || !file.HasRows {
			continue
		}
		if fieldRole == keyRole {
			return nil, r.notFound(fmt.Sprintf("key column %q is not in %s", field.Name, file.URL), field.Name, []File{file})
		}
		missing.FileCount++
		if len(missing.Files) < maxListedFiles {
			missing.Files = append(missing.Files, file.URL)
		}
	}
	if fieldRole == orderRole && missing.FileCount > 0 {
		r.rules.MissingOrderColumns = append(r.rules.MissingOrderColumns, missing)
	}
	return types, nil
}

// location is where a path leads in one schema. At most one of its nodes is set.
type location struct {
	top *node
	// nullAncestor takes the place of a struct on the path, and is always null.
	nullAncestor *node
	isCollected  bool
}

// collectPathTypes sets isPresent for each file that has the path.
func (r *resolver) collectPathTypes(p *Path, types *typeUnifier, isPresent []bool) error {
	locations := map[*parquet.Schema]*location{}
	for i, file := range r.Files {
		if !file.HasRows {
			continue
		}
		found := locations[file.Schema]
		if found == nil {
			var err error
			if found, err = r.locatePath(types.field, p, file, types.role); err != nil {
				return err
			}
			locations[file.Schema] = found
		}
		_, inFolder := findPartition(r.rules.partitionsOf(file.Key), p.Name)
		// A column that every file has is preferred: it is typed, and may be finer.
		p.FromFolder = p.FromFolder || found.top == nil && inFolder
		isPresent[i] = isPresent[i] || inFolder || found.top != nil || found.nullAncestor != nil
	}
	for _, file := range r.Files {
		if !file.HasRows {
			continue
		}
		_, inFolder := findPartition(r.rules.partitionsOf(file.Key), p.Name)
		if found := locations[file.Schema]; found.top != nil && !found.isCollected && (!inFolder || !p.FromFolder) {
			found.isCollected = true
			p.eachNode(found.top, r.rules.Cased, func(nodePath string, n, parent *node) { types.addColumn(nodePath, n, parent, file) })
		}
	}
	if !p.FromFolder {
		return nil
	}
	return r.collectPartitionType(p, types)
}

func (r *resolver) locatePath(field *Field, p *Path, file File, fieldRole role) (*location, error) {
	tree := r.trees[file.Schema]
	top, err := field.locate(p, tree)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.URL, err)
	}
	ancestor := tree.findNonStructAncestor(p.Name)
	if top != nil || ancestor == nil || slices.ContainsFunc(field.Paths, func(other Path) bool { return other.contains(*p) }) {
		return &location{top: top}, nil
	}
	url, err := r.findFileWithValue(ancestor, file)
	if err != nil {
		return nil, err
	}
	if url != "" {
		return nil, fmt.Errorf("%s column %q cannot be read from %s, where %q is %s and not a struct: name both forms, as in '%[2]s|%[6]s', or leave such files out with --exclude",
			fieldRole, p.Name, url, ancestor.name, ancestor.kind, p.Name[:strings.LastIndex(p.Name, ".")])
	}
	return &location{nullAncestor: ancestor}, nil
}

// findFileWithValue returns the URL of a file with the schema of file in which some leaf of n has a value, or "".
func (r *resolver) findFileWithValue(n *node, file File) (url string, err error) {
	switch {
	case n.kind == parquet.KindNull:
		return "", nil
	case r.FindFileWithValue == nil:
		return file.URL, nil
	case n.isLeaf():
		return r.FindFileWithValue(file.Schema, n.column.Index)
	}
	for _, child := range n.children {
		if url, err = r.findFileWithValue(child, file); url != "" || err != nil {
			break
		}
	}
	return url, err
}
