package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// compiled is a package, as go list describes it.
type compiled struct {
	ImportPath string
	Dir, Root  string
	Standard   bool
	EmbedFiles []string
	Module     *struct {
		Path, Version, Dir string
		Main               bool
	}
}

//go:embed supplements
var supplementFiles embed.FS

// supplements are the notices that packages owe, but have no file for.
var supplements = map[string]string{
	"unicode":                                "unicode.txt",
	"github.com/altcha-org/altcha-lib-go/v2": "altcha.txt",
	"github.com/nyaruka/phonenumbers":        "libphonenumber.txt",
	"golang.org/x/net/publicsuffix":          "public-suffix-list.txt",
}

// part is a module, or Go itself.
type part struct {
	root        string
	ours        bool
	supplements []string
	folders     map[string]bool // those that hold its compiled code and data, and their parents
}

// noticeName matches LICENSE, NOTICE.txt, LICENSE-3RD-PARTY.md, common.LICENSE and the like.
var noticeName = regexp.MustCompile(`(?i)(^|[._-])(licen[cs]es?|copying|copyright|notices?|patents|unlicense)($|[._-])`)

// notices gathers the notices for a program. A module that has none is an error.
func notices(program, goos, goarch string) (string, error) {
	parts, err := partsOf(program, goos, goarch)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString("Holdfast includes the following software and data, under these notices.\n")
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		found, err := parts[name].notices()
		if err != nil {
			return "", err
		}
		if len(found) == 0 && !parts[name].ours {
			return "", fmt.Errorf("%s has no licence file: find its terms, and add a supplement", name)
		}
		for _, file := range slices.Sorted(maps.Keys(found)) {
			fmt.Fprintf(&text, "\n======== %s: %s ========\n\n%s\n", name, file, bytes.TrimSpace(found[file]))
		}
	}
	return text.String(), nil
}

func partsOf(program, goos, goarch string) (map[string]*part, error) {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,Root,Standard,EmbedFiles,Module", program)
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	parts := map[string]*part{}
	for decoder := json.NewDecoder(bytes.NewReader(listed)); decoder.More(); {
		var c compiled
		if err := decoder.Decode(&c); err != nil {
			return nil, err
		}
		name, p := "Go", &part{root: c.Root, folders: map[string]bool{}}
		if !c.Standard {
			name = strings.TrimSpace(c.Module.Path + " " + c.Module.Version)
			p.root, p.ours = c.Module.Dir, c.Module.Main
		}
		if _, seen := parts[name]; !seen {
			parts[name] = p
		}
		parts[name].add(c)
	}
	return parts, nil
}

func (p *part) add(c compiled) {
	p.addFolder(c.Dir)
	for _, file := range c.EmbedFiles {
		p.addFolder(filepath.Dir(filepath.Join(c.Dir, file)))
	}
	if file, owed := supplements[c.ImportPath]; owed {
		p.supplements = append(p.supplements, file)
	}
}

func (p *part) addFolder(folder string) {
	for ; strings.HasPrefix(folder, p.root) && !p.folders[folder]; folder = filepath.Dir(folder) {
		p.folders[folder] = true
	}
}

// notices returns the text of each, by its file's name.
func (p *part) notices() (map[string][]byte, error) {
	found := map[string][]byte{}
	for _, file := range p.supplements {
		text, err := supplementFiles.ReadFile("supplements/" + file)
		if err != nil {
			return nil, err
		}
		found[file] = text
	}
	for folder := range p.folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range slices.DeleteFunc(entries, isNoNotice) {
			file := filepath.Join(folder, entry.Name())
			within := filepath.ToSlash(strings.TrimPrefix(file, p.root+string(filepath.Separator)))
			found[within], err = os.ReadFile(file)
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func isNoNotice(entry os.DirEntry) bool {
	isSource := slices.Contains([]string{".go", ".templ", ".sh"}, filepath.Ext(entry.Name()))
	return entry.IsDir() || isSource || !noticeName.MatchString(entry.Name())
}
