//! What `saltutil.cmd` does: a job on minions, on some of them, or on so many at a time.

use rocksalt_client::{Answer, Batch, Client, Request, Stage, Target, seconds};
use rocksalt_core::{Args, Arguments, Config, Dispatch, Error, Map, MinionId, Result, Store, Value, args, map};
use rocksalt_fleet::{KeyState, Keys};

#[derive(Args)]
pub struct RemoteCall {
    tgt: Value,
    fun: String,
    #[arg(default)]
    arg: Vec<Value>,
    timeout: Option<Value>,
    #[arg(default = "glob")]
    tgt_type: String,
    /// Returners, between commas.
    #[arg(default)]
    ret: String,
    #[arg(default)]
    kwarg: Map,
    #[arg(default)]
    ssh: bool,
    /// How many minions run at once: a number or a percentage.
    #[arg(keyword)]
    batch: Option<String>,
    /// Seconds until a place in the batch is given to the next minion.
    #[arg(keyword)]
    batch_wait: Option<Value>,
    /// Start no more of a batch after a failure.
    #[arg(keyword, default)]
    failhard: bool,
    /// Run on only so many minions, chosen by chance.
    #[arg(keyword)]
    subset: Option<usize>,
    /// Give `failed` for each minion that stays silent.
    #[arg(keyword, default)]
    expect_minions: bool,
    #[arg(keyword)]
    gather_job_timeout: Option<Value>,
    #[arg(keyword)]
    ret_config: Option<Value>,
    #[arg(keyword)]
    ret_kwargs: Option<Value>,
    #[arg(keyword)]
    metadata: Option<Value>,
}

impl RemoteCall {
    /// Each minion with its `ret`, `retcode`, `jid` and perhaps `out`. `cx` is the master's.
    pub fn run(&self, cx: &dyn Dispatch) -> Result<Map> {
        let mut returns = Map::new();
        for answer in self.answers(self.request(cx.opts())?, cx.opts(), cx.store()?)? {
            answer.log_diagnostics();
            if let Some(load) = &answer.load {
                let mut fields = map! { "ret" => answer.value() };
                fields.extend(["out", "retcode", "jid"].into_iter().filter_map(|key| Some((key, load.get(key)?))));
                if self.batch.is_some() {
                    fields.get_or_insert("out", "highstate");
                }
                returns.insert(&answer.minion, fields);
            } else if self.expect_minions || !is_accepted(cx, &answer.minion) {
                returns.insert(&answer.minion, map! { "failed" => true });
            }
        }
        returns.sort_keys();
        Ok(returns)
    }

    pub fn request(&self, config: &Config) -> Result<Request> {
        if self.ssh {
            return Err(Error::unsupported("the argument 'ssh'"));
        }
        let arguments = Arguments { positional: self.arg.clone(), named: self.kwarg.clone() };
        let target = Target::new(config, self.tgt.clone(), &self.tgt_type)?;
        let mut request = Request::new(config, target, &self.fun, arguments);
        request.timeout = seconds(self.timeout.as_ref()).unwrap_or(request.timeout);
        request.gather_timeout = seconds(self.gather_job_timeout.as_ref()).unwrap_or(request.gather_timeout);
        request.returners.clone_from(&self.ret);
        let extras = [("ret_config", &self.ret_config), ("ret_kwargs", &self.ret_kwargs), ("metadata", &self.metadata)];
        request.extras.extend(extras.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))));
        Ok(request)
    }

    /// Runs `request`, which is this call's own, perhaps amended.
    pub fn answers(&self, mut request: Request, config: &Config, store: &dyn Store) -> Result<Vec<Answer>> {
        let mut client = Client::connect(config, store)?;
        let question = |job: &Request, function: &str, arguments| Request {
            timeout: job.timeout,
            gather_timeout: job.gather_timeout,
            ..Request::new(config, job.target.clone(), function, arguments)
        };
        if let Some(most) = self.subset.filter(|most| *most > 0) {
            let mut able = client.run(&question(&request, "sys.list_functions", args![&self.fun]))?;
            able.retain(|answer| answer.value().is_some_and(|names| names.one_or_many().contains(&request.fun)));
            fastrand::shuffle(&mut able);
            request.target = Target::list(able.iter().take(most).map(|answer| &answer.minion));
        }
        let Some(size) = self.batch.as_deref().filter(|size| !matches!(*size, "" | "False")) else {
            return client.run(&request);
        };
        Batch::places(size, 0)?;
        let pings = client.run(&question(&request, "test.ping", Arguments::default()))?;
        let (up, mut answers): (Vec<_>, Vec<_>) = pings.into_iter().partition(|ping| ping.load.is_some());
        let pause = seconds(self.batch_wait.as_ref()).unwrap_or_default();
        let batch = Batch { places: Batch::places(size, up.len())?, pause, failhard: self.failhard };
        let queue = up.into_iter().map(|ping| ping.minion).collect();
        answers.extend(client.roll_out(&request, queue, &batch, |stage| {
            if let Stage::Answered(answer) = stage {
                answer.log_master_diagnostics();
            }
            Ok(())
        })?);
        Ok(answers)
    }
}

fn is_accepted(cx: &dyn Dispatch, minion: &str) -> bool {
    matches!(MinionId::new(minion).and_then(|id| Keys(cx.opts()).read(KeyState::Accepted, &id)), Ok(Some(_)))
}
