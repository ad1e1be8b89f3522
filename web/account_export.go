package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/web/site"
)

func (p pages) export(r *site.Request) error {
	data, err := p.auth.Export(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	r.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="account.json"`)
	r.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	err = writeExport(r.Response(), data)
	if err != nil {
		// This breaks the download, so that half a file never passes for the whole.
		_ = http.NewResponseController(r.Response().Writer).SetWriteDeadline(time.Now().Add(-time.Minute))
	}
	return err
}

// writeExport writes one JSON object, and adds the events to its end as they are read.
func writeExport(w io.Writer, data auth.Export) error {
	head, err := json.MarshalIndent(data, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s,\n  \"activity\": [", bytes.TrimSuffix(head, []byte("\n}")))
	if err != nil {
		return err
	}
	comma := ""
	for event, err := range data.Events {
		if err != nil {
			return err
		}
		text, err := json.MarshalIndent(event, "    ", "  ")
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(w, "%s\n    %s", comma, text)
		if err != nil {
			return err
		}
		comma = ","
	}
	_, err = io.WriteString(w, "\n  ]\n}\n")
	return err
}
