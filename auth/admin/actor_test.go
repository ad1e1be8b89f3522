package admin

import (
	"errors"
	"log/slog"
	"net/url"
	"reflect"
	"testing"

	"holdfast/auth/internal/account"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// The Service has no store, so a method that does any work before its check panics.
func TestTheZeroActorMayDoNothing(t *testing.T) {
	service := reflect.ValueOf(&Service{})
	for method, call := range service.Methods() {
		t.Run(method.Name, func(t *testing.T) {
			signature := call.Type()
			if signature.NumIn() < 2 || signature.In(1) != reflect.TypeFor[Actor]() {
				t.Fatal("it does not take (ctx, by Actor, …)")
			}
			args := []reflect.Value{reflect.ValueOf(t.Context())}
			for i := 1; i < signature.NumIn(); i++ {
				args = append(args, reflect.Zero(signature.In(i)))
			}
			results := call.Call(args)
			errs := errorsIn(results[len(results)-1])
			if len(errs) != 1 || !errors.Is(errs[0], ErrForbidden) {
				t.Errorf("got %v, want only ErrForbidden", errs)
			}
		})
	}
}

// errorsIn returns an error result, or the error of each pair that an iterator yields.
func errorsIn(result reflect.Value) (errs []error) {
	if result.Kind() != reflect.Func {
		err, _ := result.Interface().(error)
		return []error{err}
	}
	for _, second := range result.Seq2() {
		errs = append(errs, errorsIn(second)...)
	}
	return errs
}

func TestOnlyAnAdministratorsStrongSessionOpensTheConsole(t *testing.T) {
	byApp := []string{"password", string(limits.TOTP)}
	byText := []string{"password", string(limits.SMS)}
	refused := map[error]*account.Session{
		account.ErrNoSession: nil,
		ErrNotAdmin:          {Methods: byApp},
		ErrWeakSignIn:        {Admin: true, Methods: byText},
	}
	for want, session := range refused {
		by, err := Administrator(session)
		if !errors.Is(err, want) || by.May(Read) {
			t.Errorf("got %v and permissions %v, want %v and none", err, by.may, want)
		}
	}
	by, err := Administrator(&account.Session{Admin: true, Methods: byApp})
	if err != nil {
		t.Fatal(err)
	}
	if !by.May(Administrators) || by.May(Server) || by.May(Override) {
		t.Errorf("the console may %v", by.may)
	}
}

func TestHavingNoSessionGrantsNothing(t *testing.T) {
	s, ctx := newService(t), t.Context()
	root := addUser(t, s, Command("test"), NewUser{Username: "root", Admin: true})
	addUser(t, s, Command("test"), NewUser{Username: "deputy", Admin: true}) // so that root is not the last
	key := NewActor("key", Users, Support)
	ann := addUser(t, s, key, NewUser{Username: "ann", Reason: "joined"})
	want := func(what string, wanted, got error) {
		t.Helper()
		if !errors.Is(got, wanted) {
			t.Errorf("%s: got %v, want %v", what, got, wanted)
		}
	}

	_, err := s.AddUser(ctx, key, NewUser{Username: "eve", Admin: true, Reason: "why"}, false)
	want("adding an administrator", ErrForbidden, err)
	want("promoting", ErrForbidden, s.EditUser(ctx, key, ann, Edit{Admin: new(true)}, "why"))
	want("editing an administrator", ErrForbidden, s.EditUser(ctx, key, root, Edit{Name: new("Eve")}, "why"))
	want("disabling an administrator", ErrForbidden, s.DisableUser(ctx, key, root, "why"))
	want("freezing an administrator", ErrForbidden, s.FreezeUser(ctx, key, root, "why"))
	_, err = s.Reinvite(ctx, key, root, "why")
	want("inviting an administrator", ErrForbidden, err)
	_, err = s.RecoverUser(ctx, key, ann, false, "why")
	want("starting a recovery", ErrForbidden, err)
	_, err = s.MakeResetLink(ctx, key, ann, "why")
	want("making a reset link", ErrForbidden, err)
	_, err = s.AddUser(ctx, key, NewUser{Username: "bob"}, false)
	want("adding without a reason", ErrNoReason, err)

	noOverride := NewActor("key", Users, Recover, Administrators)
	err = s.EditUser(ctx, noOverride, ann, Edit{Admin: new(true)}, "why")
	want("promoting with no fresh sign-in", ErrForbidden, err)
	_, err = s.RecoverUser(ctx, noOverride, ann, true, "why")
	want("skipping a recovery's wait", ErrByCommand, err)

	want("disabling a user", nil, s.DisableUser(ctx, key, ann, "left"))
	profile, err := s.Profile(ctx, NewActor("reader", Read), ann)
	want("reading a profile", nil, err)
	if !profile.Disabled || profile.Admin {
		t.Errorf("ann is %v, want only disabled", profile.States())
	}
}

func newService(t *testing.T) *Service {
	database := dbtest.Open(t, dbtest.Options(t, new(dbtest.Clock).Now))
	keys := secret.NewKeys([]byte("test"))
	log := slog.New(slog.DiscardHandler)
	limiter := limits.New(database, keys, limits.Options{Policy: limits.Defaults()})
	box := outbox.New(database, keys, outbox.Options{Log: log})
	return New(account.NewStore(database, keys, limiter, box, account.Options{
		BaseURL: &url.URL{Scheme: "https", Host: "auth.example.com"},
		Mode:    account.PasswordMode,
		Log:     log,
	}))
}

func addUser(t *testing.T, s *Service, by Actor, u NewUser) (id string) {
	t.Helper()
	_, err := s.AddUser(t.Context(), by, u, false)
	if err != nil {
		t.Fatal(err)
	}
	id, err = s.UserID(t.Context(), Command("test"), u.Username)
	if err != nil {
		t.Fatal(err)
	}
	return id
}
