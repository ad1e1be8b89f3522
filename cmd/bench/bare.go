//go:build linux

package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"os/signal"

	"github.com/labstack/echo/v4"
	"golang.org/x/crypto/argon2"
)

// serveBare is the yardstick, in a process of its own: an Echo handler that does
// nothing, and one that only hashes a password.
func serveBare(address string) error {
	e := echo.New()
	e.HideBanner = true
	e.HidePort = true
	e.GET("/", func(c echo.Context) error { return c.String(http.StatusOK, "ok") })
	e.GET("/hash", func(c echo.Context) error {
		const passes, memoryKiB, threads, length = 2, 19456, 1, 32
		hash := argon2.IDKey([]byte(everyPassword), []byte("sixteen byte salt"), passes, memoryKiB, threads, length)
		return c.Blob(http.StatusOK, "application/octet-stream", hash)
	})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, func() { e.Close() })
	if err := e.Start(address); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func launchBare() (*process, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return launch(exec.Command(self, "-bare", address), address, "/")
}
