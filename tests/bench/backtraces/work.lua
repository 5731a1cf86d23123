-- Work for an interpreter that compare.py has built: strings, sorting, calls and coroutines.
local t = {}
for i = 1, 3000 do t[i] = string.format("%d:%s", i * 7919 % 1000, ("x"):rep(i % 13)) end
table.sort(t)
local n = 0
for _, s in ipairs(t) do for w in s:gmatch("%d+") do n = n + tonumber(w) end end
local function fib(k) if k < 2 then return k end return fib(k - 1) + fib(k - 2) end
n = n + fib(18)
for i = 1, 200 do n = n + load("local a = {" .. i .. ", x = 2} return a[1] + a.x")() end
local co = coroutine.wrap(function() for i = 1, 500 do coroutine.yield({i}) end end)
for i = 1, 500 do n = n + co()[1] end
print(n, #table.concat(t))
