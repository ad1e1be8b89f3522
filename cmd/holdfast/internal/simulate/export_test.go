package simulate

// The tests open servers through package cli, which imports this one, so they are outside it.

type Scenario = scenario

// Brief keeps every scenario's rates, and shortens it.
var Brief = sizes{
	days: 3, hardDays: 3, accounts: 4, codeAttempts: 92, siegeHours: 4, signUps: 60,
	numbers: 400, names: 1100, users: 16, stuffingHours: 3,
	floodRequests: 150,
	floodedPaths:  []string{"/login/link", "/signup", "/account/password", "/new", "/api/v1/users"},
}

var (
	RunSome   = run
	FullSize  = fullSize
	Scenarios = scenarios

	CodeGuessing     = codeGuessing
	BlindGuessing    = blindGuessing
	ApprovalGuessing = approvalGuessing
	PasswordGuessing = passwordGuessing
	Stuffing         = stuffing
	ProxyPool        = proxyPool
	LockOut          = lockOut
	Crowd            = crowd
	Pumping          = pumping
	PhoneFlood       = phoneFlood
	Spraying         = spraying
	RouteFloods      = routeFloods
	KeyFloods        = keyFloods
	HonestUsers      = honestUsers

	VerificationGuessing = verificationGuessing
)
