local UNKNOWN_GPU = -1
local TOP_PRIORITY = 4000000000 -- less the seconds since 1970, this fits Slurm's 32 bits until 2096
local TIE = 1e-9 -- taken off a count of nodes, so that at equal cost fewer nodes win

-- What a job asks for

local function given(value, unset)
  if value ~= unset then return value end
end

-- The count and model in text such as gres:gpu:a100:2 or gres/gpu=2.
local function gpus_in(text)
  for item in (text or ""):gmatch("[^,]+") do
    local rest = (item:gsub("^gres[:/]", "") .. ":"):match("^gpu([:=].*)$")
    if rest then
      local model, count = rest:match("^(.-)[:=](%d+):$")
      return tonumber(count) or 1, (model or rest):match("[^:=]+")
    end
  end
  return 0
end

local function gpu_class(name)
  name = (name or ""):lower()
  local class = RULES.gpu_classes[name]
  for word in name:gmatch("%w+") do
    class = class or RULES.gpu_classes[word]
  end
  return class
end

-- A constraint may name cards too. They are alternatives, and never lower the class.
local function class_by_feature(features)
  local weakest
  for feature in (features or ""):gmatch("[%w_.-]+") do
    local class = gpu_class(feature)
    if class and class < (weakest or math.huge) then weakest = class end
  end
  if weakest and weakest > RULES.default_gpu_class then return weakest end
end

local function has(names, wanted)
  for _, name in ipairs(names) do
    if name == (wanted or "") then return true end
  end
  return false
end

-- The number of the first rule that applies, or 0.
local function rule_number(job)
  for number, rule in ipairs(RULES.job_rules) do
    local licensed = not rule.licenses
    for item in (job.licenses or ""):lower():gmatch("[^,;]+") do
      licensed = licensed or has(rule.licenses, item:match("^[^:@*=]*"))
    end
    local in_queue = not rule.queues or has(rule.queues, job.partition)
    local in_project = not rule.projects or has(rule.projects, job.account or job.default_account)
    if licensed and in_queue and in_project then return number end
  end
  return 0
end

local function may_use_spot(job)
  local minutes = given(job.time_limit, slurm.NO_VAL)
  if minutes == 0 or minutes == slurm.INFINITE then minutes = nil end
  if minutes and minutes > RULES.spot_queue_max_minutes then return false end
  return has(RULES.spot_queues, job.partition) or (minutes ~= nil and minutes <= RULES.spot_max_minutes)
end

local function read_need(job)
  local tasks, per_node = given(job.num_tasks, slurm.NO_VAL), given(job.ntasks_per_node, slurm.NO_VAL16)
  if per_node == 0 then per_node = nil end
  local hosts = given(job.min_nodes, slurm.NO_VAL) or (tasks and per_node and math.ceil(tasks / per_node))
  local need = {tasks = tasks or (hosts or 1) * (per_node or 1), hosts = math.max(hosts or 1, 1)}
  need.several_hosts = need.hosts > 1 or (not hosts and need.tasks > 1)

  local on_node, node_model = gpus_in(job.tres_per_node)
  local in_job, job_model = gpus_in(job.tres_per_job)
  local for_task, task_model = gpus_in(job.tres_per_task)
  need.gpus = math.max(on_node * need.hosts, in_job, for_task * need.tasks)
  need.named_class = gpu_class(node_model or job_model or task_model) or class_by_feature(job.features)

  need.task_cores = given(job.cpus_per_task, slurm.NO_VAL16)
    or math.max(1, math.ceil(gpus_in(job.cpus_per_tres) * need.gpus / need.tasks))
  need.cores = need.tasks * need.task_cores
  need.memory_on_each_node = not hosts and job.min_mem_per_node -- with no count of nodes, its total is unknown
  need.all_memory = job.min_mem_per_node == 0
  need.mib = (job.min_mem_per_node or 0) * need.hosts
    + (job.min_mem_per_cpu or 0) * need.cores
    + gpus_in(job.mem_per_tres) * need.gpus
  if need.mib == 0 then need.mib = math.ceil(RULES.default_mib_per_host * need.hosts) end
  need.may_use_spot, need.rule = may_use_spot(job), rule_number(job)
  return need
end

-- Which queue it goes to

local function suits(queue, need)
  if not queue.admits[need.rule + 1] then return false end
  if need.gpus == 0 then return not queue.accelerated end
  if queue.gpus == 0 then return false end
  if queue.gpu_class == UNKNOWN_GPU then return not need.named_class end
  return queue.gpu_class >= (need.named_class or RULES.default_gpu_class)
end

-- How the job would lie on a queue's nodes, or nil if they cannot hold it.
-- `share` is how many nodes its scarcest resource fills, as a fraction.
local function lay_out(queue, need, may_split)
  if not suits(queue, need) then return nil end
  local share = math.max(need.cores / queue.cores, need.mib / queue.memory_mib, need.gpus / math.max(queue.gpus, 1))
  if queue.spot and not (need.may_use_spot and share <= 1) then return nil end
  if share <= 1 then return {queue = queue, share = share, nodes = 1} end
  if not (may_split and queue.efa) then return nil end

  local whole = RULES.whole_nodes or need.all_memory or need.gpus > 0 or share == math.ceil(share)
  local cores_on_node = queue.cores
  if not whole and need.mib > 0 then
    cores_on_node = math.min(queue.cores, queue.memory_mib / math.ceil(need.mib / need.cores))
  end
  local nodes = math.max(math.ceil(share), math.ceil(need.tasks / math.floor(cores_on_node / need.task_cores)))
  if nodes > need.tasks or nodes > queue.max_nodes then return nil end
  return {queue = queue, share = share, nodes = nodes, whole = whole}
end

-- In a main queue a job pays for its share, since others use the rest. In any other it pays for whole nodes.
local function nodes_paid_for(share, tier)
  if tier == "main" then return share end
  if tier == "fallback" then return math.ceil(share) end
  return math.ceil(share) - TIE
end

local function choose(need, may_split)
  for _, tier in ipairs({"main", "fallback", "per_job"}) do
    local best, least = nil, math.huge
    for _, queue in ipairs(QUEUES) do
      local layout = queue.tier == tier and lay_out(queue, need, may_split)
      local cost = layout and nodes_paid_for(layout.share, tier) * queue.work_price
      if cost and cost < least then best, least = layout, cost end
    end
    if best then return best end
  end
end

-- What Slurm is told

local function set_flag(job, flag) -- Lua 5.1 has no bit operators
  if math.floor(job.bitflags / flag) % 2 == 0 then job.bitflags = job.bitflags + flag end
end

local function rewrite(job, need, layout)
  job.partition = layout.queue.name
  job.features = "" -- they name the old cluster's hardware
  job.num_tasks, job.ntasks_per_node = need.tasks, slurm.NO_VAL16
  job.min_cpus, job.pn_min_cpus = need.cores, need.task_cores
  if need.task_cores > 1 then job.cpus_per_task = need.task_cores end
  if need.gpus > 0 then
    job.tres_per_job, job.tres_per_task, job.cpus_per_tres, job.mem_per_tres = "", "", "", ""
    job.gres = string.format("gpu:%d", math.ceil(need.gpus / layout.nodes))
  end

  job.min_nodes, job.max_nodes = layout.nodes, layout.nodes
  if layout.whole or need.all_memory then
    job.shared, job.min_mem_per_node = slurm.JOB_SHARED_NONE, layout.queue.memory_mib
  elseif layout.nodes == 1 then
    if need.mib > 0 then job.min_mem_per_node = need.mib end
  else -- its tasks go wherever there is room
    job.max_nodes = math.min(need.tasks, layout.queue.max_nodes)
    if need.mib > 0 and not need.memory_on_each_node then
      job.min_mem_per_cpu = math.ceil(need.mib / need.cores)
    end
  end

  -- Together these mean first fit: take nodes in order, running ones first, until the job fits.
  set_flag(job, slurm.SPREAD_JOB)
  set_flag(job, slurm.USE_MIN_NODES)
end

-- Each doubling of a job's cores ranks it as if it had come later, so small jobs go first and none starves.
local function rank(job, need)
  if RULES.size_delay_seconds > 0 and job.priority ~= 0 then -- 0 is sbatch --hold
    local delay = RULES.size_delay_seconds * math.log(need.cores) / math.log(2)
    job.priority = TOP_PRIORITY - math.floor(math.max(os.time(), job.begin_time) + delay + 0.5)
  end
end

local function names_a_queue(job)
  for _, queue in ipairs(QUEUES) do
    if queue.name == job.partition then return true end
  end
  return false
end

function slurm_job_submit(job, partitions, uid)
  local need = read_need(job)
  if not names_a_queue(job) then
    local layout = choose(need, need.several_hosts) or choose(need, true)
    if not layout then
      slurm.log_user("No queue of this cluster may take this job and can hold its cores, memory and GPUs.")
      return slurm.ERROR
    end
    rewrite(job, need, layout)
  end
  rank(job, need)
  return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
  return slurm.SUCCESS
end
