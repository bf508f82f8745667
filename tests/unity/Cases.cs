using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using EyetrackVR;
using UnityEngine;
using Message = System.Collections.Generic.Dictionary<string, object>;

/// <summary>Each public method is a test, which is named on the command line.</summary>
public class Cases
{
    readonly GameObject rig = new GameObject("rig");
    readonly Transform head = new GameObject("head").AddComponent<Camera>().transform;
    readonly ScriptedLink link;
    readonly EyeSession session;
    readonly List<SessionResult> results = new List<SessionResult>();
    double nowS = 100;

    static void Main(string[] names) => typeof(Cases).GetMethod(names[0]).Invoke(new Cases(), null);

    Cases()
    {
        Engine.Clock = () => nowS;
        link = rig.AddComponent<ScriptedLink>();
        session = rig.AddComponent<EyeSession>();
        session.Finished += results.Add;
    }

    public void ACalibrationSendsEachTargetWhereItIsDrawn()
    {
        var drawn = new Dictionary<double, Vector3>();
        head.localRotation = Quaternion.Euler(10, 40, 0);
        session.Calibrate();
        Run(32, () => drawn[link.NowS] = Target() == null ? new Vector3() : Quaternion.Inverse(head.rotation) * Target().position);
        Message start = link.With("calibration.should_start").Single();
        Expect(start["aspect"].Equals(0.9f) && start["validation"].Equals(false) && start["target_count"].Equals(18));
        Expect((Vector(start["translation_eye0"]) - new Vector3(32, 0, 0)).magnitude < 0.01);
        Expect(link.With("calibration.add_ref_data").Count == 18);
        foreach (Message sample in link.With("calibration.add_ref_data").SelectMany(sent => (object[])sent["ref_data"]))
        {
            double timeS = (double)sample["timestamp"];
            var shown = drawn.Where(frame => frame.Key > timeS - 0.28 && frame.Key <= timeS).ToList();
            Vector3 undividedMm = Vector3.Scale(Vector(sample["mm_pos"]), new Vector3(1, 0.9f, 1));
            Expect(shown.Count > 20 && shown.All(frame => (1000 * frame.Value - undividedMm).magnitude < 0.01));
        }
        Expect(link.With("calibration.should_stop").Single()["aborted"].Equals(false) && Target() == null && results.Count == 0);
        Answer("calibration.successful", new Message { ["error_deg"] = 0.25, ["poor"] = true, ["warnings"] = new object[] { "odd" } });
        Expect(results.Single().Succeeded && results[0].ErrorDeg == 0.25f && results[0].Poor && results[0].Warnings.Single() == "odd");
    }

    public void AValidationSaysSoAndGivesItsAccuracy()
    {
        session.Validate();
        Run(17);
        Expect(link.With("calibration.should_start").Single()["validation"].Equals(true));
        Answer("eyetrack_vr.validation.result", new Message { ["overall"] = Map("combined", Map("accuracy_deg", 0.5)) });
        Answer("calibration.successful", new Message { ["validation"] = true });
        Expect(results.Single().Step == SessionStep.Validate && results[0].ErrorDeg == 0.5f);
    }

    public void AnAbortIsSentAndItsAnswerIsNotTakenForTheNextRuns()
    {
        session.Calibrate();
        session.Validate();
        Run(5);
        session.Abort();
        Run(0.1);
        Expect(link.With("calibration.should_stop").Single()["aborted"].Equals(true) && Target() == null);
        Expect(results.Count == 2 && results.All(result => result.Aborted && !result.Succeeded));
        session.Calibrate();
        Run(2);
        Answer("calibration.failed", new Message { ["reason"] = "aborted" });
        Expect(results.Count == 2 && session.IsBusy);
    }

    public void LeavingInARunAbortsIt()
    {
        foreach (Action leave in new Action[] { link.Disconnect, () => session.enabled = false })
        {
            session.Calibrate();
            Run(5);
            leave();
            Expect(!session.IsBusy && Target() == null);
        }
        Expect(link.With("calibration.should_stop").Count(stop => stop["aborted"].Equals(true)) == 2 && results.Count == 2);
    }

    public void NobodyCalibratesAfterARefusedName()
    {
        session.ChooseParticipant("a/b");
        session.Calibrate();
        Run(0.5);
        Answer("eyetrack_vr.status", link.Status);
        Answer("eyetrack_vr.error", new Message { ["reason"] = "bad name" });
        Run(5);
        Expect(results.Count == 2 && results[0].Reason == "bad name" && results[1].Aborted);
        Expect(link.With("calibration.should_start").Count == 0);
    }

    public void AKnownParticipantIsCalibrated()
    {
        session.ChooseParticipant(" P07 ");
        Run(0.5);
        Expect(link.With("eyetrack_vr.set").Single()["profile"].Equals("P07") && !session.IsCalibrated);
        Answer("eyetrack_vr.status", new Message { ["profile"] = "P07", ["active_gazer"] = "CornealGazer" });
        Expect(results.Single().Succeeded && session.Participant == "P07" && session.IsCalibrated);
    }

    public void NoRunIsSentToAnAbsentOrOldPlugin()
    {
        foreach (Message status in new[] { null, new Message { ["profile"] = "default" } })
        {
            link.Status = status;
            session.Validate();
            Run(25);
        }
        Expect(results[0].Reason.Contains("installed") && results[1].Reason.Contains("too old"));
        Expect(link.With("calibration.should_start").Count == 0);
    }

    public void ARecentringKeepsItsTargetUntilItIsMeasured()
    {
        session.Recentre();
        Run(1.5);
        session.Abort();
        Run(1.5);
        Expect((1000 * Target().position - Vector(link.With("eyetrack_vr.recentre").Single()["mm_pos"])).magnitude < 0.01);
        var offsets = new Dictionary<object, object> { ["0"] = 0.5, ["1"] = 0.75 };
        Answer("eyetrack_vr.look.result", new Message { ["successful"] = true, ["offsets_deg"] = offsets });
        Expect(results.Single().Succeeded && results[0].ErrorDeg == 0.75f && Target() == null);
    }

    public void AnUnansweredCheckEnds()
    {
        session.Check();
        Run(125);
        Expect(link.With("eyetrack_vr.check").Count == 1 && results.Single().Reason.Contains("did not answer") && Target() == null);
    }

    public void GuidanceIsShownWhileItIsFresh()
    {
        session.showFitGuidance = true;
        Answer("eyetrack_vr.eye.status", new Message { ["eye_id"] = (byte)0, ["advice"] = new object[] { "Good fit" } });
        Answer("eyetrack_vr.eye.status", new Message { ["eye_id"] = (byte)1, ["advice"] = new object[] { "Raise the headset" } });
        Expect(Engine.All<TextMesh>().Single().text == "Left eye: Raise the headset\nRight eye: Good fit" && !session.Fit.IsGood);
        Answer("eyetrack_vr.eye.status", new Message { ["eye_id"] = (byte)1, ["advice"] = new object[] { "Good fit" } });
        Expect(session.Fit.IsGood);
        Run(4);
        Expect(!session.Fit.IsGood);
    }

    public void MarksHoldPlainValues()
    {
        CultureInfo.CurrentCulture = new CultureInfo("de-DE");
        var marks = rig.AddComponent<TrialMarks>();
        marks.StartTrial(new Message { ["duration"] = 0.1f, ["step"] = SessionStep.Check, ["at"] = new Vector3(1, 2, 3), ["n"] = 4 });
        Message mark = link.Sent.Single();
        Expect(mark["label"].Equals("trial_start") && mark["timestamp"].Equals(link.NowS) && mark["duration"].Equals(0.0));
        Expect(mark["custom_duration"].Equals(0.1) && mark["step"].Equals("Check") && mark["at_y"].Equals(2.0) && mark["n"].Equals(4));
        link.Connected = false;
        Expect(!marks.EndTrial() && Engine.Errors.Single().Contains("trial_end"));
    }

    public void TheLiveRayUsesThePoseAtTheSamplesTime()
    {
        var gaze = rig.AddComponent<WorldGaze>();
        var samples = new List<GazeSample>();
        gaze.Sampled += samples.Add;
        Func<double, double> yawRad = timeS => Math.PI / 6 * Math.Sin(Math.PI * timeS);
        Run(3, () =>
        {
            // The eyes stay on a point 2 m along z and 0.5 m up. Their samples are 25 ms old.
            head.localRotation = Quaternion.Euler(0, (float)yawRad(nowS) / Mathf.Deg2Rad, 0);
            double then = yawRad(nowS - 0.025);
            link.Send("gaze.3d.01.", new Message
            {
                ["timestamp"] = link.NowS - 0.025, ["confidence"] = 0.9, ["gaze_normals_3d"] = null,
                ["gaze_point_3d"] = new object[] { -2000 * Math.Sin(then), -500.0, 2000 * Math.Cos(then) },
                ["eyetrack_vr"] = Map("eyes", Map("1", new Message { ["status"] = "tracking", ["pupil_diameter_mm"] = null, ["openness"] = 0.5 })),
            });
        });
        Expect(samples.Count > 260 && !samples[0].IsValid && samples.Skip(3).All(sample => sample.IsValid));
        Expect(samples.Skip(3).All(sample => (sample.WorldRay.GetPoint(sample.VergenceDistance) - new Vector3(0, 0.5f, 2)).magnitude < 0.001));
        GazeSample latest;
        Expect(gaze.TryGetLatest(out latest) && latest.Left.Status == "tracking" && latest.Left.Openness == 0.5f);
        Expect(float.IsNaN(latest.Left.PupilDiameterMm) && latest.Right.Status == "");
        Run(0.3);
        Expect(!gaze.TryGetLatest(out latest));
    }

    public void NoPoseIsGivenAcrossAGapOrASnapTurn()
    {
        var history = new HeadHistory();
        foreach (double[] row in new[] { new[] { 0.0, 0 }, new[] { 0.2, 0 }, new[] { 0.21, 30 }, new[] { 0.22, 31 } })
            history.Add(new HeadPose(row[0], Vector3.one, Quaternion.Euler(0, (float)row[1], 0), 1));
        HeadPose pose;
        Expect(new[] { 0.1, 0.205, 0.215, 0.23 }.Select(timeS => history.TryGet(timeS, out pose)).SequenceEqual(new[] { false, false, true, false }));
    }

    public void TheClockFollowsDriftAndStepsThroughSlowAnswers()
    {
        var clock = new PupilClock();
        var random = new Random(0);
        for (int second = 0; second < 3600; second++)
        {
            double offsetS = (second < 1800 ? 5000 + 5e-5 * second : -20 - 5e-5 * second);
            double thereS = second % 3 == 0 ? 0.0002 : 0.2 * random.NextDouble(), backS = second % 3 == 0 ? 0.0002 : 0.011;
            clock.Update(second, second + thereS + offsetS, second + thereS + backS);
            Expect(Math.Abs(clock.OffsetS - offsetS) < 0.0005);
        }
    }

    public void TooManyObjectsAreRefusedAndTheHeadGoesOn()
    {
        rig.AddComponent<SceneRecorder>();
        for (int index = 0; index <= SceneRecorder.MostObjects; index++)
            GameObject.CreatePrimitive(PrimitiveType.Sphere).AddComponent<GazeObject>();
        Run(0.7);
        Expect(Engine.Errors.Single().Contains("limit is 1000") && ((object[])link.With("eyetrack_vr.scene").Single()["objects"]).Length == 0);
    }

    /// <summary>Prints the messages of a scene whose truth test_unity_package.py knows.</summary>
    public void PrintScene()
    {
        rig.AddComponent<SceneRecorder>();
        var marks = rig.AddComponent<TrialMarks>();
        GameObject ball = GameObject.CreatePrimitive(PrimitiveType.Sphere), crate = new GameObject("crate");
        ball.transform.localScale = 0.2f * Vector3.one;
        ball.AddComponent<GazeObject>().label = "ball";
        crate.transform.localPosition = new Vector3(1, 0, 3);
        crate.transform.localScale = new Vector3(-2, 1, 1);
        crate.transform.localRotation = Quaternion.Euler(0, 90, 0);
        crate.AddComponent<BoxCollider>().center = new Vector3(0, 0.5f, 0);
        crate.AddComponent<GazeObject>();
        Run(3, () =>
        {
            float timeS = (float)(nowS - 100);
            head.localRotation = Quaternion.Euler(0, 30 * Mathf.Sin(3 * timeS), 0);
            ball.transform.localPosition = new Vector3(0.2f * timeS - 1, 0, 2);
            crate.SetActive(timeS > 1.2 && timeS < 2.1);
        });
        marks.EndTrial();
        Console.WriteLine(Json(link.With("eyetrack_vr.scene")));
    }

    void Run(double seconds, Action beforeEachFrame = null)
    {
        for (int frame = 0; frame < seconds * 90; frame++)
        {
            nowS += 1 / 90.0;
            beforeEachFrame?.Invoke();
            Engine.Frame();
        }
    }

    void Answer(string subject, Message fields)
    {
        link.Answer(subject, fields);
        Run(0.02);
    }

    static Transform Target() => Engine.Objects.SingleOrDefault(made => made.name == "eyetrack_vr target" && made.activeSelf)?.transform;

    static Vector3 Vector(object sent) => new Vector3(((float[])sent)[0], ((float[])sent)[1], ((float[])sent)[2]);

    // MessagePack gives nested maps with keys of type object.
    static object Map(string key, object value) => new Dictionary<object, object> { [key] = value };

    static string Json(object value) =>
        value is string ? $"\"{value}\""
        : value is Message ? "{" + string.Join(",", ((Message)value).Select(field => Json(field.Key) + ":" + Json(field.Value))) + "}"
        : value is IList ? "[" + string.Join(",", ((IList)value).Cast<object>().Select(Json)) + "]"
        : Convert.ToString(value, CultureInfo.InvariantCulture).ToLowerInvariant();

    static void Expect(bool condition, [System.Runtime.CompilerServices.CallerLineNumber] int line = 0)
    {
        if (!condition)
            throw new Exception($"the expectation on line {line} of Cases.cs is not met");
    }
}
