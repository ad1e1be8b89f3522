// Package static serves the embedded stylesheet, scripts and pictures. Each URL
// holds a hash of the content, so browsers may keep the files for good.
package static

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Prefix starts every URL that Handler serves.
const Prefix = "/static/"

//go:embed files
var embedded embed.FS

var builtIn, builtInFolder = load()

// The URLs that pages link to.
var (
	StyleURL  = builtInFolder + "app.css"
	ScriptURL = builtInFolder + "app.js"
	LogoURL   = builtInFolder + "logo.svg"
)

// File is something to serve, such as an operator's logo or theme.
type File struct {
	URL        string
	content    []byte
	compressed func() []byte // made on first use, to keep start-up quick
}

// NewFile gives content a hashed URL. The name's extension sets its type.
func NewFile(name string, content []byte) *File {
	return newFile(folderFor(content)+path.Base(name), content)
}

func newFile(url string, content []byte) *File {
	return &File{URL: url, content: content, compressed: sync.OnceValue(func() []byte {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write(content) // writing to memory cannot fail
		_ = w.Close()
		return out.Bytes()
	})}
}

func folderFor(contents ...[]byte) string {
	sum := sha256.Sum256(bytes.Join(contents, []byte{0}))
	return Prefix + hex.EncodeToString(sum[:6]) + "/"
}

// load puts all embedded files in one hashed folder, so that they can refer to
// each other by name.
func load() (files []*File, folder string) {
	names, _ := fs.Glob(embedded, "files/*") // embedded files always read
	contents := make([][]byte, len(names))
	for i, name := range names {
		contents[i], _ = embedded.ReadFile(name)
	}
	folder = folderFor(contents...)
	for i, name := range names {
		files = append(files, newFile(folder+path.Base(name), contents[i]))
	}
	return files, folder
}

// Handler serves the embedded files and any extra ones. Mount it at Prefix,
// without stripping that.
func Handler(extra ...*File) http.Handler {
	files := map[string]*File{}
	for _, f := range slices.Concat(extra, builtIn) {
		files[f.URL] = f
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f, ok := files[r.URL.Path]
		if !ok {
			w.Header().Set("Cache-Control", "no-store")
			http.NotFound(w, r)
			return
		}
		h := w.Header()
		body := f.content
		if acceptsGzip(r.Header.Get("Accept-Encoding")) {
			h.Set("Content-Encoding", "gzip")
			body = f.compressed()
		}
		h.Set("Content-Type", mime.TypeByExtension(path.Ext(f.URL)))
		h.Set("Content-Length", strconv.Itoa(len(body)))
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Add("Vary", "Accept-Encoding")
		_, _ = w.Write(body) // a failure means that the browser has gone
	})
}

func acceptsGzip(header string) bool {
	for choice := range strings.SplitSeq(header, ",") {
		if name, params, _ := mime.ParseMediaType(choice); name == "gzip" {
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}
