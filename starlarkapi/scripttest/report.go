package scripttest

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// byFile returns the results of each file.
func (r *Report) byFile() (files [][]Result) {
	for i, result := range r.Results {
		if i == 0 || result.File != r.Results[i-1].File {
			files = append(files, nil)
		}
		files[len(files)-1] = append(files[len(files)-1], result)
	}
	return files
}

func (r Result) failureText() string {
	var parts []string
	for _, failure := range r.Failures {
		parts = append(parts, failure.Error())
	}
	return strings.Join(parts, "\n")
}

func (r Result) warningLines() (lines []string) {
	for _, warning := range r.Warnings {
		lines = append(lines, warning.Pos.String()+": "+warning.Summary)
	}
	return lines
}

// WriteText writes each warning, each failure with what its test printed, a line for each file, and a total.
// If verbose is set, it does so for the tests that passed too.
func (r *Report) WriteText(w io.Writer, verbose bool) error {
	var text strings.Builder
	for _, results := range r.byFile() {
		for _, result := range results {
			if failed := len(result.Failures) > 0; failed || verbose {
				fmt.Fprintf(&text, "%s %s: %s\n", verdict(failed), result.File, cmp.Or(result.Name, "cannot be loaded"))
				for line := range strings.Lines(strings.TrimSpace(strings.Join(append(result.Output[:len(result.Output):len(result.Output)], result.failureText()), "\n"))) {
					fmt.Fprintf(&text, "    %s\n", strings.TrimSuffix(line, "\n"))
				}
			}
			for _, warning := range result.warningLines() {
				fmt.Fprintf(&text, "warn %s: %s: %s\n", result.File, result.Name, warning)
			}
		}
		if failures(results) == 0 && !verbose {
			fmt.Fprintf(&text, "%s %s: %d passed\n", verdict(false), results[0].File, len(results))
		}
	}
	fmt.Fprintf(&text, "Tests: %d passed, %d failed.\n", len(r.Results)-failures(r.Results), failures(r.Results))
	_, err := io.WriteString(w, text.String())
	return err
}

func verdict(failed bool) string {
	if failed {
		return "FAIL"
	}
	return "ok  "
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr,omitempty"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Error   *junitFailure `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the report as JUnit XML: a suite for each file. A file that cannot be loaded
// counts as one test with an error.
func (r *Report) WriteJUnit(w io.Writer) error {
	document := junitSuites{junitCounts: count(r.Results)}
	for _, results := range r.byFile() {
		suite := junitSuite{Name: results[0].File, junitCounts: count(results)}
		for _, result := range results {
			suite.Cases = append(suite.Cases, result.junit())
		}
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (r Result) junit() junitCase {
	test := junitCase{Name: cmp.Or(r.Name, "(load)"), Class: r.File, File: r.File, Line: r.Line, Time: seconds(r.Elapsed), Output: strings.Join(slices.Concat(r.Output, r.warningLines()), "\n")}
	if len(r.Failures) > 0 {
		test.Failure = &junitFailure{r.Failures[0].Summary, r.failureText()}
	}
	if r.Name == "" {
		test.Failure, test.Error = nil, test.Failure
	}
	return test
}

func count(results []Result) junitCounts {
	counts := junitCounts{Tests: len(results), Failures: failures(results)}
	var elapsed time.Duration
	for _, result := range results {
		elapsed += result.Elapsed
		if result.Name == "" {
			counts.Failures--
			counts.Errors++
		}
	}
	counts.Time = seconds(elapsed)
	return counts
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }
