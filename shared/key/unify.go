package key

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
)

// Kinds that no file stores.
const (
	// kindExactNumber has no fixed scale. It holds numbers from text, and mixtures of integers and doubles.
	kindExactNumber parquet.Kind = "a number"
	// kindPresence tells only whether there is a value.
	kindPresence parquet.Kind = "null or not"
	kindRank     parquet.Kind = "a rank"
)

// occurrence is one node of a field in one schema, or a partition column.
type occurrence struct {
	file File
	// node is nil for a partition column.
	node *node
	comparedType
}

// comparedType is the type as which an occurrence is compared, once the field's modifiers are applied.
type comparedType struct {
	kind     parquet.Kind
	scale    int
	zone     parquet.Zone
	calendar parquet.Calendar
	// problem is why the occurrence cannot serve the field. It follows "column X in FILE".
	problem string
}

// typeUnifier derives a field's Nodes from their occurrences.
type typeUnifier struct {
	resolver *resolver
	field    *Field
	role     role
	// occurrences is parallel to field.Nodes.
	occurrences [][]occurrence
	indexByPath map[string]int
	indexByNode map[*node]int
}

func newTypeUnifier(r *resolver, field *Field, fieldRole role) *typeUnifier {
	return &typeUnifier{resolver: r, field: field, role: fieldRole, indexByPath: map[string]int{}, indexByNode: map[*node]int{}}
}

func (u *typeUnifier) add(common Node, o occurrence) (index int) {
	index, isKnown := u.indexByPath[common.Path]
	if !isKnown {
		index = len(u.field.Nodes)
		u.indexByPath[common.Path], u.field.Nodes, u.occurrences = index, append(u.field.Nodes, common), append(u.occurrences, nil)
	}
	u.occurrences[index] = append(u.occurrences[index], o)
	return index
}

func (u *typeUnifier) addColumn(nodePath string, n, parent *node, file File) {
	if n.kind == parquet.KindNull {
		return
	}
	common := Node{Path: nodePath, ParentIndex: -1}
	if parent != nil {
		common.ParentIndex = u.indexByNode[parent]
	}
	compared := comparedType{kind: n.kind}
	if n.isLeaf() {
		compared = u.field.getComparedType(&n.column.Type, parent == nil)
	}
	compared.problem = cmp.Or(compared.problem, u.findProblem(n, parent == nil))
	u.indexByNode[n] = u.add(common, occurrence{file, n, compared})
}

// getComparedType applies the modifiers to a leaf. The type modifiers apply only to a leaf that is the whole field.
func (f *Field) getComparedType(t *parquet.Type, isRoot bool) comparedType {
	own := comparedType{kind: t.Kind, scale: t.Scale, zone: t.Zone, calendar: t.Calendar}
	isText, isInteger := t.Kind == parquet.KindBytes, t.Kind == parquet.KindNumber && t.Scale == 0
	switch as := f.Modifiers.Type; {
	case f.Ranks != nil && isText:
		return comparedType{kind: kindRank}
	case as == "" || !isRoot:
		return own
	case as == job.AsText && (isText || slices.Contains([]parquet.Kind{parquet.KindNumber, parquet.KindUUID, parquet.KindBoolean, parquet.KindDate}, t.Kind)):
		return comparedType{kind: parquet.KindBytes}
	case as == job.AsPosition && (isText || isInteger):
		return comparedType{kind: parquet.KindBytes}
	case as == job.AsNumber && isText:
		return comparedType{kind: kindExactNumber}
	case as == job.AsNumber && (t.Kind == parquet.KindNumber || t.Kind == parquet.KindFloat):
		return own
	case as == job.AsTimestamp && (isText || isInteger && f.Modifiers.TimestampPattern != ""):
		return comparedType{kind: parquet.KindTimestamp, scale: nanosecondScale}
	case as == job.AsTimestamp && (t.Kind == parquet.KindTimestamp || t.Kind == parquet.KindDate):
		return comparedType{kind: parquet.KindTimestamp, scale: t.Scale, calendar: t.Calendar}
	case as == job.AsTimestamp && isInteger:
		own.problem = "is an integer, which needs a pattern, as in :timestamp=epoch_millis or :timestamp=yyyyMMdd"
	default:
		own.problem = fmt.Sprintf("is %s, to which :%s does not apply", t.Kind, as)
	}
	return own
}

// findProblem rejects a node whose stored bytes do not compare as its values do.
func (u *typeUnifier) findProblem(n *node, isRoot bool) string {
	modifiers := u.field.Modifiers
	switch {
	case u.role != keyRole && u.role != rowRole && (!n.isLeaf() || n.kind == parquet.KindInterval):
		return fmt.Sprintf("is %s, and must be a single value with an order", n.kind)
	case !n.isLeaf() && isRoot && modifiers.Type != "" && modifiers.Type != job.AsText:
		return fmt.Sprintf("is %s, to which :%s does not apply", n.kind, modifiers.Type)
	case modifiers.Type != "":
		return ""
	case n.isVariant:
		return "is a VARIANT, which can encode one value in several ways: list the columns with --key, and omit this one or add :text to compare its bytes"
	case !n.isLeaf() || n.column.NonBytewiseType == "" || u.role == rowRole:
		return ""
	case u.role == orderRole:
		return fmt.Sprintf("is %s, whose order is not that of its bytes: choose another column, or add :text to compare its bytes", n.column.NonBytewiseType)
	case strings.HasSuffix(n.column.Collation, "UTF8_LCASE") && !modifiers.Lower:
		return fmt.Sprintf("is %s, in which different bytes may be equal: add :lower to ignore case, or :text to compare its bytes", n.column.NonBytewiseType)
	case n.column.Collation != "" && !strings.HasSuffix(n.column.Collation, "UTF8_LCASE"):
		return fmt.Sprintf("is %s, which lakededup cannot apply: choose another column, or add :text to compare its bytes", n.column.NonBytewiseType)
	}
	return ""
}

func (u *typeUnifier) unify() error {
	if len(u.field.Nodes) == 0 {
		u.field.Nodes = []Node{{ParentIndex: -1, Kind: parquet.KindNull, Size: 1}}
		return nil
	}
	for i, occurrences := range u.occurrences {
		typed, err := u.dropAllNull(occurrences)
		if err != nil {
			return err
		}
		if err := u.unifyNode(&u.field.Nodes[i], typed); err != nil {
			return err
		}
	}
	return nil
}

// dropAllNull omits the occurrences that hold no value, since a writer that infers types gives such a column an arbitrary one.
// It looks for values only if the types disagree.
func (u *typeUnifier) dropAllNull(occurrences []occurrence) ([]occurrence, error) {
	first := occurrences[0].comparedType
	if !slices.ContainsFunc(occurrences, func(o occurrence) bool { return o.problem != "" || o.kind != first.kind || o.zone != first.zone }) {
		return occurrences, nil
	}
	typed, err := u.keepWithValues(occurrences)
	if err != nil || len(typed) > 0 {
		return typed, err
	}
	// A struct or a list can be present though all its leaves are null.
	isNested := func(o occurrence) bool { return !o.node.isLeaf() }
	if index := slices.IndexFunc(occurrences, isNested); index >= 0 {
		return occurrences[index : index+1], nil
	}
	return nil, nil
}

// keepWithValues also points each occurrence at a file that has a value.
func (u *typeUnifier) keepWithValues(occurrences []occurrence) (kept []occurrence, err error) {
	for _, o := range occurrences {
		if o.node != nil {
			o.file.URL, err = u.resolver.findFileWithValue(o.node, o.file)
		}
		if err != nil {
			return nil, err
		}
		if o.file.URL != "" {
			kept = append(kept, o)
		}
	}
	return kept, nil
}

func (u *typeUnifier) unifyNode(common *Node, occurrences []occurrence) error {
	common.Kind, common.Size = parquet.KindNull, 1
	name := strings.TrimPrefix(u.field.Name+strings.ReplaceAll(common.Path, `"`, ""), ".")
	// Comparing each occurrence with one of each type seen so far keeps this linear in the number of schemas.
	var distinct []occurrence
	for _, o := range occurrences {
		if o.problem != "" {
			return fmt.Errorf("%s column %q in %s %s", u.role, name, o.file.URL, o.problem)
		}
		for _, other := range distinct {
			if conflict := u.describeConflict(other, o); conflict != "" {
				return fmt.Errorf("%s column %q cannot be compared: %s", u.role, name, conflict)
			}
			common.MixesCalendars = common.MixesCalendars || other.calendar != o.calendar
			common.MixesDoubles = common.MixesDoubles || (other.kind == parquet.KindFloat) != (o.kind == parquet.KindFloat)
		}
		if !slices.ContainsFunc(distinct, func(other occurrence) bool { return other.comparedType == o.comparedType }) {
			distinct = append(distinct, o)
		}
		common.merge(o)
	}
	return nil
}

func (n *Node) merge(o occurrence) {
	if n.Kind == parquet.KindNull {
		n.Kind, n.Scale = o.kind, o.scale
	} else if n.Kind != o.kind {
		n.Kind = kindExactNumber
	}
	size := 1 + maxRawText
	switch {
	case o.node != nil && o.node.column.MaxRep > 0:
		size, n.IsRepeated = MaxKey, true
	case n.Kind == parquet.KindBytes && (o.node == nil || o.node.kind != n.Kind):
	case o.node == nil || o.node.kind != n.Kind:
		size = typicalConvertedSize
	case o.node.isLeaf() && o.node.column.Width > 0:
		size = max(o.node.column.Width, 8) + 1
	}
	n.Scale, n.Size, n.IsMap = max(n.Scale, o.scale), max(n.Size, size), n.IsMap || o.node != nil && o.node.isMap
}

// typicalConvertedSize holds a timestamp in nanoseconds, or an exact number of 24 digits.
const typicalConvertedSize = 16

func isNumeric(kind parquet.Kind) bool {
	return kind == parquet.KindNumber || kind == parquet.KindFloat || kind == kindExactNumber
}

// describeConflict returns "" if the values of two occurrences can be compared.
func (u *typeUnifier) describeConflict(a, b occurrence) string {
	describe := func(typeA, typeB any, modifier string) string {
		conflict := fmt.Sprintf("it is %s in %s, but %s in %s", typeA, a.file.URL, typeB, b.file.URL)
		if modifier == "" {
			return conflict
		} else if u.role == rowRole {
			return conflict + "; list the columns with --key, and add " + modifier
		}
		return conflict + "; add " + modifier
	}
	isPair := func(x, y parquet.Kind) bool { return a.kind == x && b.kind == y || a.kind == y && b.kind == x }
	switch {
	case a.zone != b.zone && a.zone != parquet.UnspecifiedZone && b.zone != parquet.UnspecifiedZone:
		return describe(a.zone, b.zone, ":timestamp to take both as UTC")
	case a.kind == b.kind:
		return ""
	case isPair(parquet.KindNumber, parquet.KindFloat) && a.scale+b.scale > 0 && u.field.Modifiers.Type != job.AsNumber:
		return describe(a.kind, b.kind, ":number to compare a floating-point number by its shortest decimal digits")
	case isNumeric(a.kind) && isNumeric(b.kind):
		return ""
	case isPair(parquet.KindBytes, parquet.KindNumber), isPair(parquet.KindBytes, parquet.KindFloat), isPair(parquet.KindBytes, kindExactNumber):
		return describe(a.kind, b.kind, ":number to compare both as numbers, or :text as text")
	case isPair(parquet.KindBytes, parquet.KindUUID), isPair(parquet.KindBytes, parquet.KindBoolean):
		return describe(a.kind, b.kind, ":text to compare both as text")
	case isPair(parquet.KindTimestamp, parquet.KindDate), isPair(parquet.KindTimestamp, parquet.KindBytes), isPair(parquet.KindDate, parquet.KindBytes):
		return describe(a.kind, b.kind, ":timestamp to compare both as timestamps")
	}
	return describe(a.kind, b.kind, "")
}
