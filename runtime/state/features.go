package state

import (
	"slices"
	"strings"
)

// FeaturePrefix starts the key of a record that names a feature: something in the other records that
// format 1 did not have. While a state holds such a record it is written as format 2, which the
// releases that know only format 1 refuse. Whoever reads the records must refuse a feature that it
// does not know.
const FeaturePrefix = "feature/"

// formatWithFeatures is [Format] and a list of features, which is never empty.
const formatWithFeatures = 2

// formatFor returns the format of a state with these features.
func formatFor(features []string) int {
	if len(features) > 0 {
		return formatWithFeatures
	}
	return Format
}

// isNewer reports whether a stored format and its features are beyond this release.
func isNewer(format int, features []string) bool { return format > formatFor(features) }

// featuresAfter returns the features of a state once it has taken b. It leaves before as it is.
func (b Batch) featuresAfter(before []string) []string {
	features := slices.Clone(before)
	for key, record := range b {
		name, isFeature := strings.CutPrefix(key, FeaturePrefix)
		if !isFeature {
			continue
		}
		features = slices.DeleteFunc(features, func(other string) bool { return other == name })
		if record != nil {
			features = append(features, name)
		}
	}
	slices.Sort(features)
	return features
}
